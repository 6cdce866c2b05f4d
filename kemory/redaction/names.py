"""How strongly a name, in any casing convention, says that its value is a secret."""

from kemory.redaction.families import FOREIGN_KEYS, FOREIGN_PASSWORDS
from kemory.redaction.scanning import ALNUM, DIGITS, UPPER, occurrences, skip, skip_back, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# The higher the rank, the less a value must look like a secret to be taken for one.
NONE, HINT, TOKEN, SECRET, PASSWORD = range(5)

NAME_CHARS = ALNUM + "_-."

# A word ranks by how it ends, so PGPASSWORD and apikey need no entries of their own.
_ENDINGS = (
    (PASSWORD, table("""password passwd passwort passphrase passcode storepass keypass sshpass
        dbpass requirepass masterauth rootpw bindpw mnemonic pasword passwrd passowrd""")
        + FOREIGN_PASSWORDS),
    (SECRET, table("secret apikey secretkey accesskey privatekey authkey presharedkey")),
    (TOKEN, table("token credential credentials passwords")),
    (HINT, table("key sessid sessionid") + FOREIGN_KEYS),
)  # fmt: skip
_WORDS = {
    **dict.fromkeys(table("pass pwd pw psk pin"), PASSWORD),
    **dict.fromkeys(table("creds cred jwt otp totp"), TOKEN),
    **dict.fromkeys(table("""auth authorization bearer sig signature salt pepper session sid cookie
        keys tokens secrets seed license hmac pat"""), HINT),
}  # fmt: skip
_QUALIFIED = {
    "key": (SECRET, table("""api secret access private master encryption signing auth app client
        license licence account shared subscription admin service crypto aes hmac jwt session
        consumer application product activation unseal recovery""")),
    "token": (SECRET, table("access auth api refresh bearer secret bot private admin")),
    "phrase": (PASSWORD, table("pass seed recovery secret backup")),
    "code": (TOKEN, table("auth authorization recovery backup access otp totp mfa")),
    "codes": (TOKEN, table("recovery backup")),
    "id": (HINT, table("secret")),
}  # fmt: skip
# A first word that makes the whole name harmless: a sort key, a page token, the first pass.
_NOT_SECRET = frozenset(table("""public pub publishable site cache idempotency foreign sort
    partition object routing row dedup lookup lock page next continuation pagination sync cursor
    has is use show hide require enable allow forgot max min num first second render compiler
    s3 issue existing recv proxy fastcgi uwsgi led design
    project host gpg commit method function"""))  # fmt: skip
# A last word that leaves the meaning alone: PASSWORD_PROD, secret_key_base.
_SAME_THING = frozenset(table("""value val str string text plain raw b base hex encoded data hash
    prod production dev staging test live local old new confirm confirmation v"""))  # fmt: skip
# A later word that makes it a fact about the secret: token_id, passwordResetUrl.
_ABOUT = frozenset(table("""id ids name names path file dir url uri endpoint arn ref type kind
    length len size count ttl expiry expires at version prefix header field label hint policy
    fingerprint thumbprint digest checksum sha md uuid address contract mint algorithm alg pattern
    regex chars alphabet service provider server pub public user username commit"""))  # fmt: skip
_HARMLESS = frozenset(table("""id ids uid uuid guid hash sha md checksum digest integrity etag
    fingerprint thumbprint nonce public pub publishable site page cursor address wallet contract
    mint transaction tx cid commit revision trace request doc document
    file folder sheet boundary"""))  # fmt: skip
_SEPARATORS = str.maketrans(dict.fromkeys("_-.:/" + DIGITS, " "))
_CAPITALS = str.maketrans({letter: " " + letter for letter in UPPER})


def words(name: str) -> list[str]:
    found: list[str] = []
    for part in name.translate(_SEPARATORS).split():
        if part.isupper() or part.islower():
            found.append(part.lower())
            continue
        was_initial = False
        for piece in part.translate(_CAPITALS).lower().split():
            if was_initial and len(piece) == 1:
                found[-1] += piece
            else:
                found.append(piece)
            was_initial = len(piece) == 1
    return found


def rank(name: str, previous: str = "") -> int:
    """The rank of `name`. In prose, the `previous` word may qualify it, as in "API key"."""
    parts = words(name)
    if len(parts) > 4 and len(name) < 3.5 * len(parts) and not (name.isupper() or name.islower()):
        return NONE  # A random id that happens to spell a short word.
    while len(parts) > 1 and parts[-1] in _SAME_THING:
        parts.pop()
    for index in reversed(range(len(parts))):
        word, before = parts[index], parts[index - 1] if index else previous
        found = _word_rank(word, before)
        if word == "pass" and before == "proxy" and name.islower():
            return NONE  # nginx
        if found and before in _NOT_SECRET and (index or found < SECRET):
            # A site's or a cache's password is still a password.
            return NONE if found < SECRET else found if _is_noun(before) else HINT
        if found:
            return found if index == len(parts) - 1 else HINT
        if word in _ABOUT:
            break
    return NONE


def explains(before: str, count: int = 3) -> bool:
    """Whether the last words before a random value call it an id, a checksum or the like."""
    return not _HARMLESS.isdisjoint(line_words(before)[-count:])


def line_words(line: str) -> list[str]:
    return words("".join(char if char.isalnum() else " " for char in line))


def _is_noun(word: str) -> bool:
    return word in ("site", "cache", "sync", "host", "gpg", "project", "next", "function", "proxy")


def _word_rank(word: str, before: str) -> int:
    if word in _QUALIFIED and before in _QUALIFIED[word][1]:
        return _QUALIFIED[word][0]
    if word in _WORDS:
        return _WORDS[word]
    if word.endswith(("pubkey", "publickey", "sitekey", "hotkey", "monkey", "turkey", "hockey")):
        return NONE
    return next((found for found, endings in _ENDINGS if word.endswith(endings)), NONE)


def secret_names(text: str, folded: str, triggers: Iterable[str]) -> Iterator[tuple[int, int, int]]:
    """The (start, end, rank) of each name in `text` that may introduce a secret."""
    done = 0
    known: dict[tuple[str, str], int] = {}
    for at, trigger in occurrences(folded, triggers):
        if at < done:
            continue
        start = skip_back(text, at, NAME_CHARS)
        done = skip(text, at + len(trigger), NAME_CHARS, 64)
        name = text[start:done].rstrip(".-")
        if not trigger.isascii():
            yield start, start + len(name), PASSWORD if trigger in FOREIGN_PASSWORDS else TOKEN
            continue
        previous = folded[max(0, start - 16) : start].split(" ")[-2:]
        key = (name, previous[0].rpartition("\n")[2] if previous[-1] == "" else "")
        if key not in known:
            known[key] = PASSWORD if " " in trigger else rank(*key)
        if known[key]:
            yield start, start + len(name), known[key]
