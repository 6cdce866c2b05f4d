"""The server's own tables, beside the vault's, in SQL that both stores take."""

from kemory.errors import KemoryError
from kemory.vault.database import Database

_FIRST = """
CREATE TABLE idempotent_writes (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    request TEXT NOT NULL,
    reply TEXT NOT NULL,
    created_at TEXT NOT NULL,
    PRIMARY KEY (owner, key)
);
CREATE INDEX idempotent_writes_by_time ON idempotent_writes (created_at)
"""

MIGRATIONS = [_FIRST]


def migrate(database: Database) -> None:
    with database:
        database.run("CREATE TABLE IF NOT EXISTS server_format (version INTEGER PRIMARY KEY)")
        version = database.value("SELECT max(version) FROM server_format") or 0
        if version > len(MIGRATIONS):
            raise KemoryError("A newer kemory has written this database. Upgrade this server.")
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            for statement in migration.split(";\n"):
                database.run(statement)
            database.run("INSERT INTO server_format VALUES (?)", (number,))
