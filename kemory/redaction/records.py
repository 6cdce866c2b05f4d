"""Documents in which a heading elsewhere marks a value as secret: tables, JWKs, Secrets."""

from kemory.redaction import values
from kemory.redaction.names import HINT, SECRET, rank
from kemory.redaction.scanning import BLANK, occurrences, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from kemory.redaction.scanning import Spans

_JWK_MEMBERS = ("d", "p", "q", "dp", "dq", "qi", "k")


def find(text: str, folded: str) -> Spans:
    if "kind: secret" in folded:
        yield from _kubernetes_secret(text)
    if "kty" in folded:
        yield from _private_jwk(text)
    yield from _columns(text)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    at = 0
    for line in text.split("\n"):
        yield at, line
        at += len(line) + 1


def _kubernetes_secret(text: str) -> Spans:
    """Everything under a Secret's `data`, whatever it is called."""
    at = 0
    for document in text.split("\n---"):
        depth = None
        for start, line in _lines(document) if "kind: Secret" in document else ():
            indent = len(line) - len(line.lstrip())
            if line.strip() in ("data:", "stringData:"):
                depth = indent
            elif depth is not None and indent > depth and ": " in line:
                value = skip(text, at + start + line.find(": ") + 1, BLANK)
                if span := values.secret_at(text, value, SECRET, literal=True):
                    yield span
            elif depth is not None and indent <= depth:
                depth = None
        at += len(document) + len("\n---")


def _private_jwk(text: str) -> Spans:
    forms = [form.format(name) for name in _JWK_MEMBERS for form in ('"{}":', "'{}':", " {}:")]
    done = 0
    for at, member in occurrences(text, forms):
        if at >= done and (span := values.secret_at(text, skip(text, at + len(member), " "), HINT)):
            done = span[1]
            yield span


def _columns(text: str) -> Spans:
    """The cells under a secret-naming heading, in CSV, TSV and Markdown or SQL tables."""
    separator, width = "", 0
    columns: dict[int, int] = {}
    for at, line in _lines(text):
        if not columns or line.count(separator) != width:
            if columns and not line.strip("+-=| \r"):
                continue
            separator = "|" if "|" in line else "\t" if "\t" in line.strip() else ","
            width = line.count(separator)
            columns = _secret_columns(line, separator) if width else {}
            continue
        for index, cell in enumerate(line.split(separator)):
            value = cell.strip(' `"\r')
            is_plain = index in columns and " " not in value
            if is_plain and values.is_secret(value, columns[index], literal=False):
                yield at + cell.find(value), at + cell.find(value) + len(value)
            at += len(cell) + 1


def _secret_columns(line: str, separator: str) -> dict[int, int]:
    if separator == "," and (", " in line or line.rstrip().endswith(",")):
        return {}  # A list in code or prose.
    headings = [cell.strip(' *"\r').replace(" ", "_") for cell in line.split(separator)]
    if not all(len(name) < 32 and (name.isidentifier() or not name) for name in headings):
        return {}
    return {index: found for index, name in enumerate(headings) if (found := rank(name)) > HINT}
