"""A secret given in a sentence: "the password is …", "use … as the key"."""

from kemory.redaction import MARK, values
from kemory.redaction.names import HINT, PASSWORD, SECRET, TOKEN
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import DIGITS, LOWER, SYMBOLS, line_before, skip, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    Found = tuple[int, int] | None

# Words after which the value comes.
_LINKS = frozenset(table("""is was to be as now it's its s ’s - – — -> => → = : | ist lautet es est
    è é e är er jest je это use try using reads still just simply currently actually
    probably"""))  # fmt: skip
# Words that announce an identifier, so that what follows is not the secret.
_OTHER_THINGS = frozenset(table("""id commit sha hash digest fingerprint request trace order version
    branch file pod build issue ticket pr revision uuid checksum address contract
    manager library policy algorithm"""))  # fmt: skip
_PARTICLES = "是为為はをが：:＝=은는이가 \t"
_LEADS = (" as the ", " as my ", " as your ", " as a ", " as ", " is the ", " is my ", " is our ",
          " for the ")  # fmt: skip
_LOGINS = ("user ", "login ")
_MOST_WORDS = 9
# What is said of a password, as opposed to what it is.
_STATES = table("""correct secure insecure strong unsafe secret public private random unique simple
    complex plaintext cleartext absent present broken stolen forgotten written chosen common
    enough stale corrupt garbage rubbish there below above inside before again too long
    short weak better unclear bogus legit compliant complete incomplete obsolete current
    longer shorter stronger weaker older newer easier harder safer simpler latest whatever""")
_ADJECTIVE_ENDINGS = table("ed ing ly ble ive ent ant ary ory ous ful less al ic ere")


def near(text: str, start: int, end: int, strength: int) -> Found:
    """The secret that the sentence ties to the name at `start`."""
    is_verb = text[start:end].lower() in ("pass", "pin") and text[start:end] != "PIN"
    if is_verb and not any(word in line_before(text, start)[-32:] for word in _LOGINS):
        strength = TOKEN
    return _after(text, start, end, strength) or _before(text, start, strength)


def spelled_out(text: str, start: int, end: int, strength: int) -> Found:
    """A password with no odd shape: a recovery phrase, an app password, a word or a number."""
    if strength < PASSWORD:
        return None
    name, before = text[start:end].lower(), line_before(text, start).lower()
    is_other_script = name[0] >= "\u0400"  # Where a Latin word is not part of the sentence.
    is_told = text.startswith(" is ", end) or (
        text.startswith(" ", end) and (is_other_script or _names_user(before))
    )
    if not (is_told or text.startswith((":", "=", " ="), end)):
        return None
    at = skip(text, end + 3 * text.startswith(" is ", end), " :=")
    run = text[at : max(skip(text, at, LOWER + " "), skip(text, at, DIGITS))].rstrip()
    stop = at + len(run)
    parts = run.split(" ")
    if len(parts) >= 4 and {len(part) for part in parts[:4]} == {4}:
        return (at, at + 19) if "app" in before[-16:] else None
    if text[stop : stop + 2].strip(" \r")[:1] not in ("", "\n", ".", ",", "!"):
        return None
    if len(parts) >= 4 and ("phrase" in name or "mnemonic" in name):
        is_phrase = len(parts) >= 12 or not any(part in values.ORDINARY for part in parts)
        return (at, stop) if is_phrase else None
    if not is_told or len(parts) > 1 or text[stop : stop + 2].lstrip(".!").isalnum():
        return None
    is_sure = name == "password" or is_other_script or any(map(before.__contains__, _LOGINS))
    is_word = is_sure and len(run) > 5 and not (_describes(run) or values.is_jargon(run))
    return (at, stop) if is_word or (run.isdigit() and len(run) >= 4) else None


def _names_user(before: str) -> bool:
    """In "user pi and password …", what follows is a value just as "pi" is."""
    label, user, link = ["", "", "", *before.replace(",", " and").split()][-3:]
    return label in ("user", "username") and link == "and" and user not in values.ORDINARY


def _describes(word: str) -> bool:
    return word in values.ORDINARY or word in _STATES or word.endswith(_ADJECTIVE_ENDINGS)


def _after(text: str, start: int, end: int, strength: int) -> Found:
    if not text[start:end].isascii():
        # With no spaces to go by, the value is the next thing in Latin letters or in quotes.
        at = skip(text, end, _PARTICLES, 4)
        latin = next((each for each in range(end, end + 10) if text[each : each + 1] <= "~"), end)
        latin = skip(text, latin, " ", 1)
        span = _candidate(text, at, strength, linked=True)
        if span := span or _candidate(text, latin, strength, linked=False):
            return span
    line = text[end : end + 120].partition("\n")[0]
    if line.lower().startswith((". it is ", ". it's ", ". here it is: ")):
        line = line[1:]
    is_listed = line.startswith(('",', "',"))
    if is_listed or not line.lstrip("*`\"'").startswith((" ", "\t", ",", "s ", "’s", ": ")):
        return None
    if strength == HINT and line.startswith(":"):
        return None  # An assignment, and already judged as one.
    at, linked, direct = end, False, True
    for word in line.split()[:_MOST_WORDS]:
        at = text.find(word, at)
        plain = word.lower().strip("*`\"',()")
        if MARK in word or plain in _OTHER_THINGS:
            return None
        if len(word) > 3 and not (word.isalpha() and len(word) < 16):
            near_enough = strength if linked or direct else HINT
            if (linked or direct or strength > TOKEN) and (
                span := _candidate(text, at, near_enough, linked=linked)
            ):
                return span
            if word.endswith((".", "?", "!", ";")):
                return None
        linked = plain in _LINKS or (direct and plain in ("0", "5", "7")) or word.endswith(":")
        direct = direct and not word.strip("*`\"'")
        at += len(word)
    return None


def _before(text: str, start: int, strength: int) -> Found:
    if strength == HINT:
        return None
    line = line_before(text, start)
    for lead in _LEADS:
        head, found, tail = line.rpartition(lead)
        if found and tail.count(" ") <= 1 and len(tail) < 16:
            at = start - len(line) + head.rfind(" ") + 1
            return _candidate(text, at, strength, linked=False)
    return None


def _candidate(text: str, at: int, strength: int, *, linked: bool) -> Found:
    at = skip(text, at, "(*", 2)
    inside = values.quoted(text, at)
    if inside and strength == PASSWORD and text[at] != "`" and (linked or text[at] == "'"):
        is_named = text.startswith((" field", " input", " column", " label"), inside[1] + 1)
        return None if is_named else values.secret_at(text, at, strength)
    start, end = inside or (at, values.bare(text, at))
    value = text[start:end]
    if len(value) < 4 or " " in value or values.is_placeholder(value) or values.is_location(value):
        return None
    if values.is_jargon(value):
        return None
    if values.is_opaque(value):
        is_id = strength == HINT and not linked and (len(value) < 20 or values.is_label(value))
        return None if is_id else values.secret_at(text, at, HINT)
    if strength < SECRET or values.is_code(value, literal=False):
        return None
    return (start, end) if _is_made_up(value, strength) else None


def _is_made_up(value: str, strength: int) -> bool:
    """Letters mixed with digits or symbols, and not a quantity or a ticket number."""
    if len(value) < (6 if strength == PASSWORD else 10) or not any(map(str.isalpha, value)):
        return False
    if value[0].isdigit() and value.lstrip(DIGITS + ".-+").replace("-", "").isalpha():
        return False
    head, dash, tail = value.partition("-")
    if dash and head.isupper() and tail.isdigit():
        return False
    if any(char in DIGITS for char in value):
        return True
    if strength == PASSWORD and value.count("-") > 2:  # Words drawn by lot.
        return all(len(part) > 3 and part not in values.ORDINARY for part in value.split("-"))
    return any(char in SYMBOLS for char in value.strip("!*")) or (
        len(value) >= 12 and not (value.islower() or value.isupper()) and looks_random(value)
    )
