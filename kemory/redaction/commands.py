"""Short flags that carry a secret, which depends on the program that they are given to."""

from kemory.redaction import values
from kemory.redaction.families import FLAGS
from kemory.redaction.names import PASSWORD
from kemory.redaction.scanning import ALNUM, occurrences, skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_LONGEST_COMMAND = 1500
# Flags whose value is a user's name, a separator, and then the password.
_WITH_USER = ("-u", "-U", "--user", "--proxy-user", "--auth", "-a")
_SEPARATORS = str.maketrans("`'\"(/=\t", " " * 7)


def find(text: str, _folded: str) -> Spans:
    for at, _ in occurrences(text, (" -",)):
        end = skip(text, at + 1, ALNUM + "-", 24)
        flag = text[at + 1 : end] if text[at + 1 : end] in FLAGS else text[at + 1 : at + 3]
        if flag not in FLAGS and text[end - 1] == "u" and text[at + 2 : end].isalpha():
            flag, at = "-u", end - 3  # The last of a cluster: curl -fsSLu.
        if flag not in FLAGS or not (program := _program(text, at, FLAGS[flag])):
            continue
        after = at + 1 + len(flag)
        start = skip(text, after, " =", 2)
        # To these, "-p name" means "ask me for the password to the database called name".
        is_glued = program.startswith(("mysql", "maria", "7z"))
        literal = start == after if is_glued else start > after or program == "sshpass"
        begin, stop = values.quoted(text, start) or (start, values.bare(text, start))
        if flag in _WITH_USER and program not in ("redis-cli", "valkey-cli", "keydb-cli"):
            yield from _password_part(text, begin, stop, "%" if "client" in program else ":")
        elif (text[start : start + 1] != "-" or values.is_opaque(text[begin:stop])) and (
            span := values.secret_at(text, start, PASSWORD, literal=literal)
        ):
            yield span


def _program(text: str, at: int, programs: str) -> str:
    """Which of `programs` the flag at `at` belongs to, if any."""
    before = text[max(0, at - _LONGEST_COMMAND) : at]
    candidates = [program for program in programs.split() if program in before]
    if not candidates:
        return ""
    command = before.replace("\\\n", " ").replace("\\\r\n", " ")
    for separator in ("\n", " && ", " | ", " ssh ", " scp ", " mkdir"):
        command = command.rpartition(separator)[2]
    words = command.replace(".exe", "").translate(_SEPARATORS).split()
    # In "docker run --name mysql -p 3306:3306" the flag is docker's.
    if "docker" in words and "run" in words and text[at + 3 : at + 9].strip()[:2].isdigit():
        return ""
    return next((program for program in candidates if program in words), "")


def _password_part(text: str, start: int, end: int, separator: str) -> Spans:
    user, found, password = text[start:end].partition(separator)
    if found and values.is_secret(password, PASSWORD, literal=True):
        yield start + len(user) + 1, end
    elif values.is_opaque(user) and not values.is_placeholder(user):
        yield start, start + len(user)
