"""What kind of secret a span is, and how sure that is.

Redaction withholds whatever may be a secret. A report needs to say which findings to look at first.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kemory.redaction import find_secrets, names, values

Confidence = Literal["high", "medium", "low"]
CONFIDENCES: tuple[Confidence, ...] = ("high", "medium", "low")

_VENDORS = {
    "GitHub token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "GitLab token": "glpat- glptt- glrt- gldt-",
    "npm token": "npm_",
    "PyPI token": "pypi-",
    "Anthropic key": "sk-ant-",
    "Stripe key": "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
    "OpenAI-style key": "sk-",
    "Hugging Face token": "hf_",
    "Google credential": "AIza GOCSPX- ya29.",
    "AWS access key": "AKIA ASIA",
    "Slack token": "xox xapp-",
    "SendGrid key": "SG.",
    "kemory key": "kemory_",
    "signed token": "eyJ",
    "password hash": "$ pbkdf2 scrypt: SCRAM-",
}
_OFTEN_HARMLESS = ("signed token", "password hash")
_FAMILIES = {
    "web": "credential in a URL or header",
    "command": "password in a command",
    "position": "password in a statement",
    "record": "secret in a table or manifest",
}
_MADE_UP = re.compile(
    r"(?i)example|sample|dummy|fake|placeholder|change_?me|your[_-]|abcdefg|1234567"
    r"|^(?:my|test|some)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token|foo|bar|test|user)\d{0,3}$"
)
_NAME_BEFORE = re.compile(r"""([\w.-]+)[\\"'\]]* *(?:: *\w+ *)?(?::=|=>|[:=]| is| ) *[\\"'`]*$""")
_NAME_REACH = 80
_DOCSTRING = re.compile(r'(?s)(?:\A|:\n)\s*+r?""".*?"""')


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    confidence: Confidence


def described(text: str, *, is_code: bool = False) -> Iterator[Secret]:
    """Each secret that redaction would withhold. In code, a bare value is an expression."""
    found = find_secrets(text)
    docstrings = _DOCSTRING.finditer(text) if is_code and found else ()
    edges = [edge for match in docstrings for edge in match.span()]
    for start, end, family in found:
        value = text[start:end]
        kind, confidence = _judged(
            family, value, text[max(0, start - _NAME_REACH) : start], is_code
        )
        is_made_up = family != "key-block" and _MADE_UP.search(value)
        if is_made_up:
            confidence = "medium" if confidence == "high" and len(value) > 20 else "low"
        if confidence == "medium" and bisect_right(edges, start) % 2:
            confidence = "low"  # An example of use.
        yield Secret(start, end, kind, confidence)


def with_lines(text: str, *, is_code: bool = False) -> Iterator[tuple[int, Secret]]:
    """Lines count from 1."""
    if found := list(described(text, is_code=is_code)):
        starts = [0, *(match.end() for match in re.finditer("\n", text))]
        yield from ((bisect_right(starts, secret.start), secret) for secret in found)


def _judged(family: str, value: str, before: str, is_code: bool) -> tuple[str, Confidence]:
    if family == "key-block":
        return "private key", "high"
    if family == "vendor":
        known = (name for name, heads in _VENDORS.items() if value.startswith(tuple(heads.split())))
        if kind := next(known, ""):
            return kind, "medium" if kind in _OFTEN_HARMLESS else "high"
        # Among megabytes of base64, some stretch starts as a token does.
        return "service token", "low" if re.search(r"[\w+/]{20}[+/_-]$", before) else "medium"
    if family != "named":
        is_weak = family in ("position", "record") and not values.is_opaque(value)
        return _FAMILIES[family], "low" if is_weak and is_code else "medium"
    name = _NAME_BEFORE.search(before)
    strength = names.rank(name[1]) if name else names.NONE
    kind = "password" if strength == names.PASSWORD else "key or token"
    if is_code and not before.endswith(("'", '"', "`")):
        return kind, "low"
    if values.is_opaque(value):
        is_key = bool(name and name[1].isupper() and name[1].endswith("_KEY"))
        return kind, "medium" if strength >= names.TOKEN or is_key else "low"
    is_plain = " " in value or (is_code and not any(map(str.isdigit, value)))
    return kind, "medium" if strength >= names.SECRET and not is_plain else "low"
