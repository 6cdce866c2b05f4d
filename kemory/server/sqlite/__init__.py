"""The server's store in an SQLite file. Only what differs from the embedded vault is here."""
