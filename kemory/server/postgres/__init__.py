"""The server's store on PostgreSQL. Only what differs from SQLite is here."""
