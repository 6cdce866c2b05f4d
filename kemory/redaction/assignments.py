"""A secret-naming name, then a value, in the syntax of any config format or language."""

from kemory.redaction import names, prose, values
from kemory.redaction.families import NAME_TRIGGERS
from kemory.redaction.names import HINT, PASSWORD, SECRET, TOKEN
from kemory.redaction.scanning import (
    ALNUM,
    BLANK,
    QUOTES,
    REACH,
    line_before,
    line_end,
    skip,
    table,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

    Found = tuple[int, int] | None

_OPERATORS = table("=== !== == != => := ?= ||= += <- -> :- = : ： ＝ %3D")
_DECLARERS = table("env arg setx setenv set #define")
_WRAPPERS = table("""secretstr( secret( secretstring( []byte( bytes( buffer.from( string( some(
    string::from( encode( getbytes( securestring""")  # fmt: skip
_FORM_FILLERS = table(").type( ).fill( ).send_keys( )).sendKeys( ).val(")
# Short names that as often mean something else: a test that passes, a pinned version, a folder.
_AMBIGUOUS = table("pass pin pwd")


def find(text: str, folded: str) -> Spans:
    done = 0
    for start, end, strength in names.secret_names(text, folded, NAME_TRIGGERS):
        if end <= done:
            continue
        span = (
            prose.spelled_out(text, start, end, strength)
            or _value(text, start, end, strength)
            or prose.near(text, start, end, strength)
        )
        if span:
            done = span[1]
            yield span


def _value(text: str, start: int, end: int, strength: int) -> Found:
    name = text[start:end]
    closed = skip(text, end, QUOTES + "\\[]*?", 8)
    at = skip(text, closed, BLANK)
    is_quoted = any(quote in text[end:closed] for quote in QUOTES)
    if span := _paired(text, start, at, strength):
        return span
    if text.startswith(_OPERATORS, at):
        return _assigned(text, start, end, at, strength)
    if name.lower() in _AMBIGUOUS and not name.startswith("-"):
        strength = TOKEN
    if text[start - 1 : start] in ("<", ":") and (span := _element(text, end, strength)):
        return span
    if text.startswith("(", end):
        is_setter = name.rpartition(".")[2].lower().startswith(("set", "with")) or "." in name
        return _string(text, end + 1, strength, wordy=is_setter and strength == PASSWORD)
    if is_quoted and text.startswith(",", at):
        is_first_argument = line_before(text, start).rstrip(QUOTES + "\\ #").endswith(("(", "["))
        wordy = (is_first_argument and name.isupper()) or name.startswith("--")
        return _string(text, at + 1, strength, wordy=wordy) if is_first_argument or wordy else None
    if is_quoted and text.startswith(_FORM_FILLERS, at):
        return _string(text, text.find("(", at) + 1, strength, wordy=True)
    fallback = skip(text, at, ") ", 4)
    if text.startswith(("||", "??", "?:", "or "), fallback):
        return _string(text, fallback + 2, strength, wordy=name.rpartition(".")[2].isupper())
    if at == closed:
        return None
    if name.startswith("-"):
        is_metavar = (
            text[at : values.bare(text, at)].replace("_", "").isalpha() and text[at].isupper()
        )
        if name.endswith(("-stdin", "-pass")) or name.startswith(("--no-", "--ask-")) or is_metavar:
            strength = min(strength, TOKEN)
        literal = not _runs_on(text, at)
        return values.secret_at(text, at, strength, literal=literal)
    if strength == PASSWORD and len(names.words(name)) > 1 and text.startswith(("'", '"'), at):
        return _string(text, at, strength, wordy=True)  # A setting with no operator, as in Gradle.
    before = line_before(text, start).lower().split()
    if before and before[-1] in _DECLARERS and name.isupper():
        return values.secret_at(text, at, strength, literal=before[-1] in ("env", "setx"))
    return _typed(text, at, strength)


def _runs_on(text: str, at: int) -> bool:
    """Whether a flag is being talked about ("the --password option is…") rather than used."""
    return text.startswith(("flag", "option", "argument", "param", "switch", "was", "does"), at)


def _assigned(text: str, start: int, end: int, at: int, strength: int) -> Found:
    name = text[start:end]
    operator = next(each for each in _OPERATORS if text.startswith(each, at))
    after = at + len(operator)
    after += 2 * text.startswith("** ", after)
    value = skip(text, after, BLANK)
    if text.startswith("::", at) or (operator == "->" and at == end):
        return None
    if operator in ("===", "!==", "==", "!="):
        return _string(text, value, strength, wordy=False)
    if operator == ":" and (span := _typed(text, value, strength)):
        return span
    if span := _wrapped(text, value, strength):
        return span
    if text[value : value + 4].partition("\n")[0].strip("|>+-\r \\(") == "":
        return _below(text, start, value, strength)
    before = line_before(text, start)
    if operator == ":" and (before.endswith("/") or "arn:" in before.rpartition(" ")[2]):
        return None  # Part of a path or a resource's name: /etc/passwd: denied.
    is_tight = operator in ("=", ":-") and at == end and value == after
    if operator == "=" and at == end and value > after and not values.quoted(text, value):
        strength = min(strength, TOKEN)  # Left empty; what follows is the next word.
    in_query = is_tight and before.endswith(("?", "&", "&amp;", "#"))
    stops = "&#\"'<>" if in_query or operator == "%3D" else "}" if operator == ":-" else ""
    in_list = is_tight and before.endswith(";") and not in_query
    if in_list and text.startswith("{", value):  # ODBC's way of quoting.
        close = text.find("}", value, value + REACH)
        inner = text[value + 1 : max(value, close)]
        return (value + 1, close) if values.is_secret(inner, strength, literal=False) else None
    in_options = is_tight and before.endswith(",") and "=" in before and "(" not in before
    stops += ";" * in_list + "," * (in_options and _is_option_next(text, value))
    stop = values.bare(text, value, stops)
    word = text[value:stop]
    ends_line = text[stop : stop + 3].strip(" \r")[:1] in ("", "\n", "#")
    is_entry = (
        ends_line and not before.strip(" \t-") and (operator == ":" or is_tight or not before)
    )
    is_setting = (
        in_query or in_list or in_options or (is_tight and (name.isupper() or name[0] == "-"))
    )
    if name.lower() in _AMBIGUOUS and not (is_tight or is_entry or text[stop - 1].isdigit()):
        strength = SECRET if values.quoted(text, value) else TOKEN
    if operator == ":" and (name == "PASS" or (name == "pass" and word.isdigit())):
        return None  # A test runner's verdict or count.
    is_told = operator == ":" and before[-2:-1].isalpha() and before.endswith(" ")
    if name.lower() == "key" and not (in_query or is_told) and values.is_label(word.strip("\"'")):
        return None
    # In code, an entry's value is a variable or a type; those are rarely one lower-case word.
    is_word = word[1:].islower() and "." not in word and "_" not in word
    literal = is_setting or (
        is_word and strength >= SECRET and (is_entry or (is_tight and _is_among_pairs(before)))
    )
    return values.secret_at(text, value, strength, literal=literal, stops=stops)


def _is_option_next(text: str, at: int) -> bool:
    """Whether the first comma starts another `name=value`, and so is no part of this value."""
    name, equals, _ = text[at : values.bare(text, at)].partition(",")[2].partition("=")
    return bool(equals) and name.isidentifier() and name.islower()


def _is_among_pairs(before: str) -> bool:
    """In `user=app password=…`, pairs with no commas between them are not a call's arguments."""
    return "=" in before and before.endswith(" ") and "(" not in before and "," not in before


def _string(text: str, at: int, strength: int, *, wordy: bool) -> Found:
    """A quoted value only. Unless `wordy`, plain words are taken for another name."""
    at = skip(text, at, BLANK + "\r\n")
    span = values.quoted(text, at)
    if span and (wordy or values.is_secret(text[span[0] : span[1]], strength, literal=False)):
        is_text = " " in text[span[0] : span[1]] and not wordy
        return None if is_text else values.secret_at(text, at, strength)
    return None


def _typed(text: str, at: int, strength: int) -> Found:
    """`password: str = "…"` and `var password string = "…"`."""
    equals = skip(text, at, ALNUM + "_[]<>&'|?. ", 32)
    kind = text[at:equals].replace(" | ", "|").replace("'static ", "").split()
    if len(kind) == 1 and text.startswith("= ", equals):
        return _string(text, equals + 1, strength, wordy=True) or _wrapped(
            text, equals + 2, strength
        )
    return None


def _wrapped(text: str, at: int, strength: int) -> Found:
    """A string inside a constructor or a list: `SecretStr("…")`, `["…", "…"]`."""
    if text.startswith("[", at) and (first := _string(text, at + 1, strength, wordy=False)):
        last = first
        while text[last[1] + 1 : last[1] + 2] == "," and (
            following := _string(text, last[1] + 2, strength, wordy=False)
        ):
            last = following
        return first[0], last[1]
    at += 4 * text.startswith("new ", at)
    end = skip(text, at, ALNUM + "_.:[]-", 48)
    if text[end : end + 1] not in ("(", " "):
        return None
    if text[at : end + 1].lower().rstrip().endswith(_WRAPPERS):
        return _string(text, end + 1, strength, wordy=True)
    return _string(text, end + 1, HINT, wordy=False) if text[end] == "(" else None


def _below(text: str, start: int, at: int, strength: int) -> Found:
    """A value on the following lines: a YAML block or list, or a long line broken."""
    if "\n" not in text[at : at + 8]:
        return None
    first = line_end(text, at)
    value = skip(text, first, BLANK + "\r\n")
    if text[at : at + 1] not in ("|", ">"):
        if text.startswith("```", value):
            value = skip(text, skip(text, value + 3, ALNUM, 10), BLANK + "\r\n")
        value += 2 * text.startswith("- ", value)
        stop = values.bare(text, value)
        if text[stop : stop + 2].strip("\"' \r")[:1] not in ("", "\n", ",", ";"):
            return None
        if "=" in text[value:stop].rstrip("="):
            return None
        return values.secret_at(text, value, strength)
    depth, end = len(line_before(text, start)), first
    while end < len(text):
        line = skip(text, end, "\r\n")
        if skip(text, line, BLANK) - line <= depth:
            break
        end = line_end(text, line)
        if end <= value + REACH and not _opens_secret(
            text[value : min(end, value + REACH)], strength
        ):
            return None
    if end > value and _opens_secret(text[value : value + REACH], strength):
        return value, end
    return None


def _opens_secret(block: str, strength: int) -> bool:
    return values.is_secret(block.partition("\n")[0].strip(), strength, literal=True)


def _element(text: str, end: int, strength: int) -> Found:
    """`<password>…</password>`."""
    opened = text.find(">", end, end + REACH)
    closed = text.find("</", opened, opened + 10 * REACH)
    if opened < 0 or closed < 0 or "\n" in text[end:opened]:
        return None
    inner = text[opened + 1 : closed].strip().removeprefix("<![CDATA[").removesuffix("]]>")
    if "<" in inner or not values.is_secret(inner, strength, literal=True):
        return None
    start = text.find(inner, opened)
    return start, start + len(inner)


def _paired(text: str, start: int, at: int, strength: int) -> Found:
    """The name is itself a value, and the secret is in a sibling called `value`."""
    if text.startswith(">", at) and "name=" in line_before(text, start)[-8:]:
        return _element(text, at, strength)
    ahead = text[at : at + 120].lower()
    if ahead.startswith("</"):
        sibling = skip(text, at + ahead.find(">") + 1, BLANK + "\r\n")
        is_value = text.startswith(("<string", "<value", "<Value"), sibling)
        return _element(text, sibling, strength) if is_value else None
    if ahead.startswith("{") and "default" in ahead.partition("}")[0]:
        after = at + ahead.find("default") + len("default")
    else:
        lead = ahead.lstrip(" \t\r\n,\"'\\-").removeprefix("parameter")
        if not lead.startswith("value"):
            return None
        after = at + len(ahead) - len(lead) + len("value")
    operator = skip(text, after, QUOTES + "\\", 4)
    value = skip(text, operator, " =:")
    if not text[operator:value].strip() and not ahead.startswith("--"):
        return None
    return values.secret_at(text, value, strength, literal=True, stops=",}")
