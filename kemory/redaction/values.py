"""Where a value ends, and whether it is a secret rather than a placeholder, a path or code."""

from kemory.redaction import MARK
from kemory.redaction.names import HINT, PASSWORD, SECRET, rank, words
from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import (
    ALNUM,
    DIGITS,
    QUOTES,
    REACH,
    skip,
    skip_all,
    table,
)

_CLOSERS = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "„": "“", "«": "»", "「": "」"}
_OPAQUE = ALNUM + "+/=_-.~%:|"
_LONGEST_QUOTED = 2000

# Words that stand where a value would, in code, settings and messages.
ORDINARY = frozenset(table("""true false null none nil undefined yes no on off string str text int
    integer number bool boolean bytes any object optional required varchar char unknown empty
    missing invalid incorrect wrong expired hidden masked redacted include omit same origin default
    auto always never enabled disabled prompt ask value val input data arg args self this new await
    async function lambda not the a an and or if for with from in is it to of that ok fail failed
    error denied unset set env file stdin basic digest identifier todo tbd removed blank
    unchanged name user username config options result plain manual"""))  # fmt: skip
_STAND_INS = table("""your example placeholder changeme change_me change-me replace_me replace-me
    replaceme redacted xxxx **** •••• ... … _here -here insert_ insert- <br""")  # fmt: skip
_REFERENCES = table("""${ $( {{ #{ %( %{ {% <% @{ (( arn: op:// vault: env: ssm: file: ref+ ENC[
    secret:// projects/ sha256- sha512- pk_live_ pk_test_ ssh-rsa ssh-ed25519 urn: !vault !secret
    !ref required| nullable| id=""")  # fmt: skip
# Names of technology that mix letters and digits as passwords do.
_JARGON = table("""sha md5 base argon pbkdf aes rsa utf oauth ed25519 x509 pkcs hs256 rs256
    es256 2fa bcrypt http tls ssl ipv win windows python node v1 v2 v3 i18n a11y k8s ec2 s3 e2e
    auth0 1password rfc iso cve wpa ntlm int uint latin ascii fido log4j
    ecdhe""")  # fmt: skip
_GRAPHQL_TYPES = table("String! Int! Boolean! Float!")
_FOLDERS = table("src uploads data logs images assets files tmp public users reports exports")
_FILE_TYPES = table(""".pem .key .crt .json .txt .yml .yaml .toml .env .p12 .pfx .jks .pub .js .ts
    .tsx .jsx .py .md .html .go .rs .java .rb .php .sh .conf .ini .csv .png .jpg .pdf .gz .zip .log
    .com .org .net .io .sql .xml""")  # fmt: skip


def quoted(text: str, at: int) -> tuple[int, int] | None:
    """The inside of the string that opens at `at`, its quotes perhaps escaped or tripled."""
    quote = skip(text, at, "\\", 7)
    if text[quote : quote + 1] not in _CLOSERS:
        quote = skip(text, at, "bBrRuULNE@8", 2)
        if text[quote : quote + 1] not in ("'", '"'):
            return None
        at = quote
    if text.startswith(('"""', "'''"), quote):
        end = text.find(text[quote] * 3, quote + 3, quote + _LONGEST_QUOTED)
        return (quote + 3, end) if end > 0 else None
    closer, start = text[at:quote] + _CLOSERS[text[quote]], quote + 1
    end = text.find(closer, start, start + _LONGEST_QUOTED)
    while start < end < start + REACH and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(closer, end + 1, start + _LONGEST_QUOTED)
    return (start, end) if end >= 0 and text.find("\n", start, end) < 0 else None


def bare(text: str, at: int, stops: str = "") -> int:
    """The end of the unquoted value at `at`, less the punctuation of the sentence around it."""
    value = text[at : at + REACH]
    value = value.split(maxsplit=1)[0] if value[:1].strip() else ""
    if not value.isascii():
        # Typographic marks end a value, and so do scripts that are written without spaces.
        ends = (index for index, char in enumerate(value) if char >= "\u0e00" and char != "€")
        value = value[: next(ends, None)]
    for stop in (*stops, "\\n", "\\r", '\\"', "</", '",', "',", '"}', '">', "&&", ")]("):
        value = value.partition(stop)[0]
    if value.startswith(MARK):
        return at + len(MARK)
    return at + len(value if len(value) == REACH else value.rstrip(".,;:)]}?\\" + QUOTES))


def secret_at(
    text: str, at: int, strength: int, *, literal: bool = False, stops: str = ""
) -> tuple[int, int] | None:
    """The value at `at`, if it is a secret. `literal` says that a bare word here is not code."""
    if span := quoted(text, at):
        value = text[span[0] : span[1]]
        # The quote may instead be closing a string, as in input("Password: ").
        if value.startswith((" ", ")", ", ", "; ", "]", "}")) or _is_joined(value):
            return None
        return span if is_secret(value.strip(), strength, literal=True) else None
    start = skip(text, at, QUOTES, 1)
    end = bare(text, start, stops)
    if not is_secret(text[start:end], strength, literal=literal and start == at):
        return None
    return start, skip_all(text, end, _OPAQUE) if end - start == REACH else end


def _is_joined(value: str) -> bool:
    return value[:1] == value[-1:] == "+" and not is_opaque(value)


def is_secret(value: str, strength: int, *, literal: bool) -> bool:
    value = value[:REACH]
    if len(value) < 4 or is_placeholder(value) or is_location(value) or value in _GRAPHQL_TYPES:
        return False
    if is_opaque(value):
        return True
    if len(value) >= 32 and value.count(" ") * 12 < len(value) and _is_noise(value):
        return True
    if strength <= HINT:
        return False
    if " " in value:
        return _is_passphrase(value, strength)
    if value.isdigit():
        return strength == PASSWORD or (strength == SECRET and len(value) >= 6)
    if is_code(value, literal=literal):
        return False
    if value.replace("_", "").replace("-", "").replace(".", "").isalpha():
        if len(value) >= 10 and value.isalpha() and looks_random(value):
            return True
        return literal and strength >= SECRET and _is_chosen_word(value, strength)
    return strength == PASSWORD or (len(value) >= 8 and any(map(str.isalpha, value)))


def is_withheld(key: str, value: str) -> bool:
    """Whether data holds a secret under `key`. Here, unlike in text, no value can be code."""
    strength = rank(key.rpartition(".")[2]) or rank(key)
    if strength >= SECRET and value.strip():
        return not is_placeholder(value) and value.lower() not in ORDINARY
    return bool(strength) and is_secret(value, strength, literal=True)


def is_opaque(value: str) -> bool:
    """Long and random enough to be a key, wherever it stands."""
    return (
        len(value) >= 16
        and not value.strip(_OPAQUE)
        and (looks_random(value) or (len(value) >= 20 and _is_one_mixed_run(value)))
    )


def _is_noise(value: str) -> bool:
    """Random over all of printable ASCII, as salts and framework keys are."""
    return (
        value.isascii() and value.count("\\") < 2 and len(set(value)) > 24 and looks_random(value)
    )


def _is_one_mixed_run(value: str) -> bool:
    return (
        value.isalnum()
        and sum(value.count(digit) > 0 for digit in DIGITS) > 5
        and not value.isdigit()
    )


def is_placeholder(value: str) -> bool:
    lower = value.lower()
    if value.startswith(_REFERENCES) or MARK in value or len(set(value)) < 2:
        return True
    if "x" * 8 in lower or value.endswith(("...", "…")):
        return True
    is_chance = len(value) > 11 and not (value.islower() or value.isupper()) and "***" not in value
    if any(part in lower for part in _STAND_INS) and not (is_chance and looks_random(value)):
        return True
    if value[0] in "<{[" or value[0] + value[-1] in ("%%", "@@", "__"):
        return value[-1] in ">}]%@_" or " " in value or not looks_random(value)
    if value.startswith("--") or (value[0] == "%" and value.count("%") > 1):
        return not is_opaque(value)
    if value[0] == "$":
        name = value[1 : skip(value, 1, ALNUM + "_")]
        return name.isupper() or name.isdigit() or (name.isidentifier() and _is_variable(name))
    return ("${" in value and "}" in value) or "{{" in value or lower in ("%s", "n/a")


def _is_variable(name: str) -> bool:
    return not looks_random(name) if len(name) > 8 else name.rstrip(DIGITS).isalpha()


def is_jargon(value: str) -> bool:
    """As `win11` and `PBKDF2-HMAC-SHA256` are, and `Winter24` is not."""
    lower = value.lower()
    return max(map(len, lower.split("-"))) < 16 and any(
        lower.startswith(head) and not lower[len(head) - 1 : len(head) + 1].isalpha()
        for head in _JARGON
    )


def is_label(value: str) -> bool:
    """A UUID, or words and then a hash, as name a row or a cache entry."""
    head, *rest = value.partition('"')[0].split("-")
    if len(head) == 8 and len(rest) == 4:
        return True
    return len(rest) > 1 and (head + rest[0]).isalpha() and (head + rest[0]).islower()


def is_location(value: str) -> bool:
    if value.count("/") > 1 and value.partition("/")[0] in _FOLDERS:
        return True
    if "://" in value[:16] or value.startswith(("./", "../", "~/", ".\\")) or value[1:3] == ":\\":
        return True
    if value.lower().endswith(_FILE_TYPES):
        return True
    folder = value[1:].partition("/")[0]
    return value[0] == "/" and folder.isalpha() and folder.islower() and not looks_random(value)


def is_code(value: str, *, literal: bool) -> bool:
    """A call, an index, an attribute, a format, or a name that is about a secret."""
    if "{" in value and value.partition("{")[2].partition("}")[0].isidentifier():
        return not looks_random(value)
    value = value.lstrip("&*!@:(-+")
    end = skip(value, 0, ALNUM + "_.")
    head, rest = value[:end], value[end:]
    if not head.replace(".", "_").isidentifier():
        return not literal and not any(map(str.isalpha, value))
    if rest.startswith(("(", "[", "<", "::", "->", "?.", "!(", "!.")):
        return not (literal and looks_random(value))
    if literal:
        return False
    if "." in head.strip("."):
        return all(part.isidentifier() for part in head.strip(".").split("."))
    if rest[:1] in (",", ")", ";", "=", "|", "]", "}", '"', "'"):
        return head.replace("_", "").isalpha() and not (len(rest) > 4 and looks_random(value))
    if (
        not rest
        and rank(head.removesuffix("Types"))
        and not looks_random(head)
        and head[-1].isalpha()
    ):
        return True
    is_name = (head.islower() or head.isupper()) and (
        "_" in head or head.rstrip(DIGITS).lower() in _TYPES_AND_TEMPS
    )
    return not rest and is_name and sum(map(str.isdigit, head)) <= 2


_TYPES_AND_TEMPS = table(
    "password pass pwd pw token key secret arg bytes int uint utf sha base gpio"
)


def _is_chosen_word(value: str, strength: int) -> bool:
    parts = words(value)
    if all(part in ORDINARY for part in parts) or value.strip("_-.") != value:
        return False
    if _is_telling(rank(value), parts) or any(rank(part) >= SECRET for part in parts):
        return parts[0] in ("my", "super", "top", "very") and strength >= SECRET
    if "." in value or (value.isupper() and "_" in value) or not value.isascii():
        return False
    return strength == PASSWORD or len(value) >= 8


def _is_telling(strength: int, parts: list[str]) -> bool:
    """Among four words or more, "salt" or "cookie" may well be chance."""
    return strength > HINT or (strength == HINT and len(parts) < 4)


def _is_passphrase(value: str, strength: int) -> bool:
    """Words in quotes are a passphrase unless they read as a label or a message."""
    parts = value.lower().split()
    if parts[0] in ("bearer", "basic", "token") or strength < SECRET or "\n" in value:
        return False
    if any(_is_telling(rank(part.strip(":,!?")), parts) for part in parts) and len(parts) < 12:
        return False
    if value.endswith((".", ":", "?")) or value[0] in "%(":
        return False
    is_message = any(part in ORDINARY or part in ("must", "be", "de", "least") for part in parts)
    return not is_message or (value.islower() and strength == PASSWORD and len(parts) > 3)
