"""What stays the same each time an error occurs. Hooks import this.

A signature is the few telling lines of an error, without colours, folders, positions, addresses,
times and ids. Names, error codes and small numbers stay, because they tell errors apart.
"""

import re
import zlib

MAX_LINE = 400
_MAX_LINES = 5
_SHORT = 3  # If so few lines are left once the trouble starts, each one counts.
_ENDING = 3  # The words at the end of a line by which failures are looked up.

# How much of a long output is read: its edges, and between them the lines that have an alarm.
_HEAD, _TAIL, _EACH_ALARM = 20, 60, 15
_EDGE_CHARACTERS = 16_000
_ALARMS = ("rror", "ERR", "FAIL", "fatal", "FATAL", "panic", "xception")

_COLOURS = r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]*(?:\x07|\x1b\\))"
_NOISE = (
    r'(?i)\W*$|traceback \(|file ".*", line \d|at .*(?:\)|:\d+)$|[$>] |\d* *\||--> '
    r"|(?:command |process )?(?:failed with |exited with )?exit (?:code|status):? \d+\W*$"
    r"|node\.js v|npm \S+ a complete log"
)
# What tools say after any error.
_SUMMARY = (
    r"(?i)\W*(?:found |tests?: +)?\d+ (?:failed|passed|errors?|warnings?)\b|[=_]{3}|failed \S+::"
    r"|g?make\S*: \*\*\* \[|for more information|error: (?:aborting|could not compile .*) due to"
)
_TROUBLE = (
    r"(?i)^e  |(?:error|exception|fail(?:ed|ure)?)\b(?![.(_/])|\b(?:fatal|panic|caused by|err!"
    r"|cannot|can't|could not|unable|denied|refused|not found|no such|undefined|timed out)"
)
_TIMES_AND_PLACES = (
    r"\d{4}[-/]\d\d[-/]\d\d(?:[t ]\d\d[:_]\d\d[\d:_.,]*(?:z|[+-]\d\d:?\d\d)?)?"
    r"|\b(?:\w{3},? )?(?:(?:\d\d? \w{3} \d{4}|\w{3} \d\d?) )?(?<![:.])\d\d?:\d\d:\d\d[\d.,]*"
    r"|\b(?:\d+m)?\d+(?:\.\d+)? ?(?:[mnµ]?s|secs?|seconds?)\b"
    r"|(?:\b\d+\.\d+\.\d+\.\d+|localhost|\[[\da-f:]*::[\da-f:]*\]|::1\b)(?::\d+)?|:::\d+"
    r"|\b(?:line|col|column|position|pid|port|process|thread|goroutine|id)[ =:#]+\d+\b"
)
_DIGITS = frozenset("0123456789")
_HEX = frozenset("0123456789abcdef-")
_BEFORE_A_CODE = ("code", "error", "errno", "sqlstate", "status", "hresult")
_PUNCTUATION = str.maketrans(dict.fromkeys("\"'`‘’“”()[]{}<>,;=|", " "))


def of(error: str) -> list[str]:
    """The signature of an error, as a person or an agent quotes it."""
    return _normalised(telling_lines(error))


def telling_lines(error: str) -> list[str]:
    lines = list(dict.fromkeys(_worth_reading(error)))
    lines = [line for line in lines if not re.match(_SUMMARY, line)] or lines
    is_telling = [bool(re.search(_TROUBLE, line)) for line in lines]
    if any(is_telling):
        is_short = len(lines) - (first := is_telling.index(True)) <= _SHORT
        lines = [
            lines[at]
            for at in range(first, len(lines))
            if is_short or is_telling[at] or (is_telling[at - 1] and lines[at - 1].endswith(":"))
        ]
    return lines if len(lines) <= _MAX_LINES else [*lines[:2], *lines[2 - _MAX_LINES :]]


def lines_of(output: str) -> list[str]:
    """An output of any size, in the form that signatures are compared with."""
    return _normalised(_worth_reading(output))


def topic(signature: list[str]) -> str:
    """The key under which a failure is filed."""
    return _key(max(signature, key=len).split()[-_ENDING:])


def topics(lines: list[str]) -> list[str]:
    """Every key under which a failure that occurs in these lines could be filed."""
    endings = (line.split()[-_ENDING:] for line in lines)
    return list({_key(words[start:]) for words in endings for start in range(len(words))})


def fit(signature: list[str], lines: list[str]) -> int:
    """0 unless each line of a signature occurs. The more it says, the better it fits.

    A line may have gained a prefix, as loggers and test runners add, if it says enough by itself.
    """
    for wanted in signature:
        may_have_prefix = len(wanted.split()) >= _ENDING or re.search(r"\w(error|tion) ", wanted)
        ending = f" {wanted}"
        if wanted not in lines and not (may_have_prefix and any(x.endswith(ending) for x in lines)):
            return 0
    return sum(map(len, signature))


def without_colours(output: str) -> str:
    return re.sub(_COLOURS, "", output) if "\x1b" in output else output


def _key(words: list[str]) -> str:
    return str(zlib.crc32(" ".join(words).encode(errors="replace")))


def _worth_reading(output: str) -> list[str]:
    kept, is_source = [], False
    for raw in _excerpt(output):
        line = without_colours(raw[: 4 * MAX_LINE]).strip()[:MAX_LINE]
        if not (re.match(_NOISE, line) or (is_source and raw.startswith("    "))):
            kept.append(line)
        is_source = line.startswith('File "')  # Python quotes the code below each frame.
    return kept


def _excerpt(output: str) -> list[str]:
    if len(output) <= _EDGE_CHARACTERS and output.count("\n") <= _HEAD + _TAIL:
        return output.splitlines()
    found: dict[int, str] = {}
    for alarm in _ALARMS:
        found |= _lines_with(alarm, output)
    head = output[:_EDGE_CHARACTERS].splitlines()[:_HEAD]
    tail = output[-_EDGE_CHARACTERS:].splitlines()[-_TAIL:]
    return [*head, *(found[start] for start in sorted(found)), *tail]


def _lines_with(alarm: str, output: str) -> dict[int, str]:
    """The first and the last few, by where they start."""
    found: dict[int, str] = {}
    low, high = 0, len(output)
    for search in (output.find, output.rfind) * _EACH_ALARM:
        if (at := search(alarm, low, high)) < 0:
            break
        start = output.rfind("\n", 0, at) + 1
        end = len(output) if (end := output.find("\n", at)) < 0 else end
        found[start] = output[start : min(end, start + 4 * MAX_LINE)]
        low, high = (end, high) if search == output.find else (low, start)
    return found


def _normalised(lines: list[str]) -> list[str]:
    from kemory import redaction

    # What is stored has been redacted, so what it is compared with must be too.
    safe = redaction.redact("\n".join(dict.fromkeys(lines))).lower().splitlines()
    return list(dict.fromkeys(filter(None, map(_normal_line, safe))))


def _normal_line(line: str) -> str:
    line = " ".join(line.split())
    if "/" in line or "\\" in line:  # A quoted path may have spaces.
        line = re.sub(r"""(['"])(?:[a-z]:)?[/\\][^'"]*\1""", lambda m: m[0].replace(" ", "_"), line)
    if not _DIGITS.isdisjoint(line):
        line = re.sub(r"(?<=\w)\((\d+),\d+\)|\"?, line (\d+)", r":\1\2", line)
        line = re.sub(_TIMES_AND_PLACES, " ", line)
    words = [word.rstrip(".:!") for word in line.translate(_PUNCTUATION).split()]
    return " ".join(filter(None, map(_normal_word, words, ["", *words], strict=False)))


def _normal_word(word: str, before: str) -> str:
    if word.isalpha():
        return word
    name, _, position = word.partition(":") if word[1:2] != ":" else word[2:].partition(":")
    if position[:1].isdigit() and ("." in name or "/" in name or not name):
        return ""  # Where it happened, as in src/app.py:12:3.
    if "://" in word and not word.startswith("file:"):
        return "/".join(part for part in word.split("/") if part and not _is_id(part))
    if "/" in word or "\\" in word:
        return _file_name(word.replace("\\", "/"))
    return "" if _is_id(word) and before not in _BEFORE_A_CODE else word


def _file_name(path: str) -> str:
    """Which file or program is at fault tells errors apart. The folder that it is in does not."""
    folder, _, name = path.rpartition("/")
    if "." in name[1:] or name.startswith(".") or folder.endswith("bin"):
        is_scratch = name.startswith("tmp") or _is_id(name.rpartition(".")[0])
        return "" if is_scratch else name
    is_absolute = path.startswith(("/", "~", "file:")) or path[1:2] == ":"
    return "" if is_absolute else path  # The rest name modules, packages and branches.


def _is_id(word: str) -> bool:
    if _DIGITS.isdisjoint(word):
        return False
    if word.isdigit():
        return len(word) >= 5
    last = word.replace("_", "-").replace("@", "-").rpartition("-")[2]
    is_hex = len(word) >= 7 and _HEX.issuperset(word)
    is_number = word[0] == "#" and word[1:].isdigit()
    is_random = len(last) >= 8 and last.isalnum() and len(re.findall(r"\d+", last)) >= 3
    has_serial = last != word and len(last) >= 6 and _HEX.issuperset(last) and not last.isalpha()
    return word.startswith("0x") or is_hex or is_number or is_random or has_serial
