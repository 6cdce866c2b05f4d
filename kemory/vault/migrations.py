"""The schema, as ordered steps. A step that has been released never changes."""

# A server on PostgreSQL has these tables too.
RECORDS = """
CREATE TABLE records (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    namespace TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'active',
    pinned INTEGER NOT NULL DEFAULT 0,
    rated_up INTEGER NOT NULL DEFAULT 0,
    rated_down INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 1,
    author TEXT NOT NULL,
    owner TEXT NOT NULL DEFAULT '',
    audience TEXT NOT NULL DEFAULT '',
    session_id TEXT,
    visibility TEXT NOT NULL,
    team_id TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    occurred_at TEXT,
    ttl_seconds INTEGER,
    expires_at TEXT,
    superseded_by TEXT,
    state TEXT,
    topic TEXT,
    checksum INTEGER NOT NULL,
    content_type TEXT NOT NULL,
    metadata TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (id, audience, owner)
);
CREATE INDEX records_by_audience ON records (audience, seq) WHERE audience != '';
CREATE INDEX records_by_project ON records (project, kind, seq) WHERE status = 'active';
CREATE INDEX records_by_namespace ON records (namespace, seq) WHERE status = 'active';
CREATE INDEX records_by_session ON records (session_id, seq) WHERE session_id IS NOT NULL;
CREATE INDEX records_by_time ON records (coalesce(occurred_at, created_at));
CREATE INDEX records_prompts ON records (project, kind, occurred_at, seq)
    WHERE status = 'active' AND kind = 'prompts';
CREATE INDEX records_by_checksum ON records (checksum);
CREATE INDEX records_by_state ON records (project, kind, state, seq) WHERE state IS NOT NULL;
CREATE INDEX records_by_topic ON records (project, kind, topic, seq) WHERE topic IS NOT NULL;
CREATE INDEX records_by_change ON records (updated_at, seq) WHERE state IS NOT NULL;
CREATE INDEX records_expiring ON records (expires_at) WHERE state IS NOT NULL;
CREATE INDEX records_pinned ON records (seq) WHERE pinned = 1;

CREATE TABLE history (
    seq INTEGER PRIMARY KEY,
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    created_at TEXT NOT NULL,
    event_type TEXT NOT NULL,
    actor_id TEXT NOT NULL,
    reason TEXT,
    previous_content TEXT
);
CREATE INDEX history_by_record ON history (record);

CREATE TABLE recalls (
    seq INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    at TEXT NOT NULL,
    entry_point TEXT NOT NULL,
    matched INTEGER NOT NULL,
    tokens_by_memory TEXT NOT NULL
);
CREATE INDEX recalls_by_time ON recalls (owner, at);

CREATE TABLE vector_model (id TEXT NOT NULL)
"""

_SQLITE = """
CREATE VIRTUAL TABLE search_index USING fts5(
    terms, facets, columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);

CREATE TABLE unembedded (record INTEGER PRIMARY KEY);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record INTEGER NOT NULL UNIQUE,
    signs BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX vectors_signs ON vectors (id, record, signs);

CREATE TABLE sessions (
    destination TEXT NOT NULL,
    id TEXT NOT NULL,
    agent TEXT NOT NULL,
    project TEXT NOT NULL,
    transcript TEXT NOT NULL,
    folder TEXT NOT NULL,
    is_off INTEGER NOT NULL,
    read_to INTEGER,
    fingerprint INTEGER,
    seen_at TEXT NOT NULL,
    PRIMARY KEY (id, transcript, destination)
);
CREATE INDEX sessions_by_project ON sessions (destination, project, seen_at);

CREATE TABLE session_notes (
    environment TEXT NOT NULL,
    session TEXT NOT NULL,
    topic TEXT NOT NULL,
    value TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (environment, session, topic)
) WITHOUT ROWID;
CREATE INDEX session_notes_by_time ON session_notes (at);

CREATE TABLE captured_prompts (mark TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    environment TEXT NOT NULL,
    account TEXT NOT NULL,
    org TEXT NOT NULL,
    created_at TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    refused_at TEXT,
    body TEXT NOT NULL
)
"""

MIGRATIONS = [f"{RECORDS};{_SQLITE}"]
