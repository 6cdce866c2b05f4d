"""Importing a file. All of it is checked and redacted before the vault is touched."""

import io
import marshal
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from kemory import redaction
from kemory.errors import UsageError
from kemory.toolsets.importing import readers
from kemory.toolsets.importing.rows import Checker
from kemory.vault import drafts
from kemory.vault.interface import Json, Progress, Vault

BATCH = 1000


def import_file(
    vault: Vault,
    file: io.BufferedReader,
    *,
    suffix: str = "",
    namespace: str | None = None,
    redact: bool = True,
    progress: Progress = lambda *_: None,
) -> Json:
    """Counts of the rows that were `added`, `already_there` and `redacted`, among others."""
    namespace = drafts.prepare({"namespace": namespace})[0].get("namespace")
    checker = Checker(vault.project, vault.author, namespace, redact)
    counts = Counter(rows=0, redacted=0)
    sizes = []
    with tempfile.TemporaryFile() as spool:
        try:
            records = _checked(file, suffix, checker, counts, redact)
            while batch := list(islice(records, BATCH)):
                sizes.append(spool.write(marshal.dumps(batch)))
                counts["rows"] += len(batch)
                progress("Checking", counts["rows"], None)
        except UsageError as error:
            raise UsageError(f"{error} Nothing was imported.") from None
        spool.seek(0)
        batches = (marshal.loads(spool.read(size)) for size in sizes)
        stored = vault.add_all(batches, counts["rows"], progress)
    return {**counts, **stored, "ignored_fields": sorted(checker.ignored_fields)}


def _checked(
    file: io.BufferedReader, suffix: str, checker: Checker, counts: Counter[str], redact: bool
) -> Iterator[Json]:
    lines, is_json = readers.open_text(file, suffix)
    for place, row in readers.json_rows(lines) if is_json else _notes(lines, redact):
        try:
            record, withheld = checker.record(row)
        except UsageError as error:
            raise UsageError(f"{place}: {redaction.redact(str(error))}") from None
        counts["redacted"] += withheld or (not is_json and redaction.MARK in row["content"])
        if record:
            yield record | {"place": place, "may_redact": redact}


def _notes(lines: Iterator[str], redact: bool) -> readers.Rows:
    from kemory.toolsets.importing import markdown

    document = io.StringIO()
    for line in lines:
        document.write(line)
        if document.tell() > markdown.MAX_CHARACTERS:
            raise UsageError(f"It has more than {markdown.MAX_CHARACTERS:,} characters. Split it.")
    # As a whole first, because a key or a private part may span several paragraphs.
    public = redaction.strip_private(document.getvalue())
    return markdown.rows(redaction.redact(public) if redact else public)
