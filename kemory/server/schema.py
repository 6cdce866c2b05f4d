"""The server's own tables, beside the vault's, in SQL that both stores take."""

from kemory.errors import KemoryError
from kemory.vault.database import Database

_FIRST = """
CREATE TABLE orgs (id TEXT PRIMARY KEY, name TEXT NOT NULL, created_at TEXT NOT NULL);
CREATE UNIQUE INDEX orgs_by_name ON orgs (lower(name));
CREATE TABLE users (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    telemetry INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL
);
CREATE TABLE identities (
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users,
    PRIMARY KEY (issuer, subject),
    UNIQUE (user_id, issuer)
);
CREATE TABLE members (
    user_id TEXT NOT NULL REFERENCES users,
    org_id TEXT NOT NULL REFERENCES orgs,
    role TEXT NOT NULL,
    created_at TEXT NOT NULL,
    PRIMARY KEY (user_id, org_id)
);
CREATE TABLE teams (
    id TEXT PRIMARY KEY,
    org_id TEXT NOT NULL REFERENCES orgs ON DELETE CASCADE,
    name TEXT NOT NULL
);
CREATE UNIQUE INDEX teams_by_name ON teams (org_id, lower(name));
CREATE TABLE team_members (
    user_id TEXT NOT NULL,
    team_id TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    org_id TEXT NOT NULL,
    can_write INTEGER NOT NULL,
    PRIMARY KEY (user_id, team_id),
    FOREIGN KEY (user_id, org_id) REFERENCES members ON DELETE CASCADE
);
CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    org_id TEXT NOT NULL REFERENCES orgs ON DELETE CASCADE,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    may_write INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'active',
    created_at TEXT NOT NULL,
    last_active_at TEXT,
    UNIQUE (user_id, org_id, name)
);

CREATE TABLE idempotent_writes (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    request TEXT NOT NULL,
    reply TEXT NOT NULL,
    created_at TEXT NOT NULL,
    PRIMARY KEY (owner, key)
);
CREATE INDEX idempotent_writes_by_time ON idempotent_writes (created_at);

CREATE INDEX tenant_by_project ON records (audience, project, kind, seq) WHERE status = 'active';
CREATE INDEX tenant_by_namespace ON records (audience, namespace, seq) WHERE status = 'active';
CREATE INDEX tenant_pinned ON records (audience, seq) WHERE pinned = 1;
CREATE INDEX tenant_prompts ON records (audience, project, kind, occurred_at, seq)
    WHERE status = 'active' AND kind = 'prompts'
"""

MIGRATIONS = [_FIRST]


def known_version(database: Database, table: str, migrations: list[str]) -> int:
    """`table` has a row for each migration that was applied."""
    version: int = database.value(f"SELECT coalesce(max(version), 0) FROM {table}")
    if version > len(migrations):
        raise KemoryError("A newer kemory has written this database. Upgrade this server.")
    return version


def migrate(database: Database, table: str, migrations: list[str]) -> None:
    """Inside the caller's transaction."""
    database.run(f"CREATE TABLE IF NOT EXISTS {table} (version INTEGER PRIMARY KEY)")
    version = known_version(database, table, migrations)
    for number, migration in enumerate(migrations[version:], version + 1):
        for statement in migration.split(";\n"):
            database.run(statement)
        database.run(f"INSERT INTO {table} VALUES (?)", (number,))
