"""The vault's schema on PostgreSQL: a step for each in `vault/migrations.py`."""

from kemory.vault.migrations import RECORDS

# The text search configuration stems like `english`, but drops no stop word.
# Statistics would keep samples of a purged text.
# `vectors` gets its other column with a model, so that words need no extension.
_FIRST = """
CREATE TEXT SEARCH DICTIONARY kemory_stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION kemory (COPY = simple);
ALTER TEXT SEARCH CONFIGURATION kemory ALTER MAPPING REPLACE simple WITH kemory_stems;
CREATE TABLE search_index (rowid INTEGER PRIMARY KEY, terms tsvector NOT NULL);
CREATE INDEX search_index_terms ON search_index USING gin (terms)
    WITH (gin_pending_list_limit = 64);
CREATE FUNCTION kemory_terms(words text, with_positions boolean) RETURNS tsvector
    LANGUAGE sql STABLE
    AS $$ SELECT CASE WHEN with_positions THEN to_tsvector('kemory', words)
        ELSE array_to_tsvector(ARRAY(
            SELECT unnest(tsvector_to_array(to_tsvector('kemory', word)))
            FROM unnest(string_to_array(words, ' ')) AS word
        )) END $$;

ALTER TABLE records ALTER content SET STATISTICS 0, ALTER metadata SET STATISTICS 0;
ALTER TABLE history ALTER previous_content SET STATISTICS 0, ALTER reason SET STATISTICS 0;

CREATE TABLE unembedded (record INTEGER PRIMARY KEY);
CREATE TABLE vectors (record INTEGER PRIMARY KEY);

CREATE FUNCTION json_each(counts text) RETURNS TABLE (key text, value bigint)
    LANGUAGE sql IMMUTABLE ROWS 5
    AS $$ SELECT key, value::bigint FROM json_each_text(counts::json) $$;
CREATE FUNCTION json_each(document text, path text) RETURNS TABLE (value text)
    LANGUAGE sql IMMUTABLE ROWS 5
    AS $$ SELECT json_array_elements_text(document::json -> substr(path, 3)) $$
"""

MIGRATIONS = [f"{RECORDS};{_FIRST}"]
