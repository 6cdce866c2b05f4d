"""Credentials that their own shape gives away: vendor prefixes, JWTs and password hashes."""

import re

from kemory.redaction.randomness import looks_random
from kemory.redaction.scanning import (
    ALNUM,
    DIGITS,
    long_runs,
    skip,
    skip_all,
    skip_back,
    table,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.redaction.scanning import Spans

_HEX = DIGITS + "abcdef"
_URL_SAFE = ALNUM + "_-"
_BASE64 = _URL_SAFE + "+/="

# (characters of the body, its least length, prefixes). The body must also look random.
_FORMATS = (
    # Code hosting, CI and package registries.
    (_URL_SAFE, 16, """ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ GR1348941 CCIPAT_ CCIPRJ_ bkua_ bkct_
        npm_ pypi- rubygems_ dckr_pat_ dckr_oat_ CLOJARS_ sqp_ squ_ sqa_ snyk_ pul- sgp_ tfp_
        jsrp_ jsrw_ gta_ rdme_ PMAK- PMAT-"""),
    (_BASE64 + ".", 16, """glpat- glptt- glrt- gldt- glcbt- glft- glimt- gloas- glsoat- glagent-
        glffct- ATATT ATCTT ATBB BBDC- AKCp cmVmdGtu"""),
    # AI.
    (_URL_SAFE, 20, """sk- sk_ hf_ api_org_ gsk_ xai- pplx- r8_ nvapi- csk- fw_ tgp_v1_ pcsk_
        lsv2_ ls__ tvly- jina_ fc- pa- esecret_ wandb_v1_ e2b_ llx- rpa_ sess- kemory_"""),
    # Cloud, hosting and data.
    (_URL_SAFE, 20, """AIza GOCSPX- dop_v1_ doo_v1_ dor_v1_ dapi HRKU- nfp_ rnd_ vcp_ vck_ fo1_
        sbp_ sb_secret_ pscale_ napi_ xau_ tskey- cfut_ cfat_ AQVN y0_ NRAK- NRII- NRAA- ddapp_
        glsa_ pnu_ pnb_ phx_ sntryu_ akab- signkey- tr_prod_ tr_dev_ bws_"""),
    (_URL_SAFE, 12, "AVNS_ npg_ LTAI"),
    (_BASE64 + ".", 20, """ya29. 1//0 hvs. hvb. hvr. dp.st. dp.pt. dp.sa. dp.ct. dt0c01. dt0s
        fm1r_ fm1a_ fm2_ glc_ sntrys_ ops_eyJ ABSK bedrock-api-key- IQoJb3JpZ2lu FwoGZXIvYXdz
        AGE-SECRET-KEY- v1.0- sha256~ atlasv1."""),
    # Payment and shops.
    (_BASE64, 16, """rk_live_ rk_test_ whsec_ sq0atp- sq0csp- shpat_ shpca_ shppa_ shpss_ FLWSECK
        APP_USR- EZAK EZTK shippo_live_ shippo_test_ pdl_live_ pdl_sdbx_ duffel_ polar_oat_"""),
    (_URL_SAFE + "$", 30, "access_token$"),
    # Chat, mail and work tools.
    (_URL_SAFE + ".", 16, """xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe xapp- xwfp- SG.
        xkeysib- xsmtpsib- mlsn. lin_api_ lin_oauth_ ntn_ figd_ figu_ CFPAT- pat-na pat-eu"""),
    (_URL_SAFE, 30, "re_ secret_ key- PMAK"),
    (_URL_SAFE + ".", 56, "EAA sl. sk.eyJ pat v2.local. v4.local. v2.public. v4.public."),
    # Password hashes.
    (ALNUM + "./+$=,:", 20, """$1$ $2a$ $2b$ $2x$ $2y$ $5$ $6$ $7$ $y$ $P$ $H$ $apr1$ $argon2
        $scrypt$ $pbkdf2 pbkdf2_sha pbkdf2:sha scrypt: SCRAM-SHA-256$"""),
)  # fmt: skip

_BY_HEAD: dict[str, list[tuple[str, str, int]]] = {}
for _chars, _least, _prefixes in _FORMATS:
    for _prefix in _prefixes.split():
        _BY_HEAD.setdefault(_prefix[:3], []).append((_prefix, _chars, _least))

_AWS_IDS = table("AKIA ASIA ABIA ACCA")
# A vendor that no table lists, known by the usual marker. Publishable keys and ids are spared.
_UNLISTED = r"\b(?!pk_|cs_)[a-z]{2,12}_(?:live|prod|pat|key|api|token)_[a-zA-Z\d]{24,}"
# (a literal that must be in the run, the whole shape)
_SHAPES = (
    ("eyJ", r"(?<![\w-])eyJ[\w-]{8,}+(?:\.[\w=-]*+){1,3}\.[\w-]+"),  # JWT, JWE, signed cookie
    (":AA", r"(?<!\d)\d{6,12}:AA[\w-]{30,}"),  # Telegram
    ("Q~", r"[\w~.-]{3}\dQ~[\w~.-]{30,}"),  # Microsoft Entra
    ("JQQJ9", r"(?<!\w)(?=\w{52}JQQJ9)\w+"),  # Azure
    ("-us", r"\b[0-9a-f]{32}-us\d\d?\b"),  # Mailchimp
    *((mark, _UNLISTED) for mark in ("_live_", "_prod_", "_pat_", "_key_", "_api_", "_token_")),
    ("SK", r"\bSK[0-9a-f]{32}\b"),  # Twilio
    ("oy2", r"\boy2[a-z0-9]{43}\b"),  # NuGet
    ("cio", r"\bcio[^\W_]{32}\b"),  # Cargo
    (
        "LS0tLS1CRUdJTi",
        r"LS0tLS1CRUdJTi(?:BQUklW|BSU0EgUFJJ|BFQyBQ|BPUEVO)[\w+/=]+",
    ),  # PEM, encoded
)
_BREAKS = str.maketrans("_-.+/=:|~", " " * 9)


def find(text: str, _folded: str) -> Spans:
    for start, end in long_runs(text, 17):
        run = text[start:end]
        # An escaped newline or percent code before a token glues letters to its front.
        before = text[start - 1 : start]
        glued = 1 if before == "\\" else 2 if before == "%" else 0
        yield from _prefixed(text, start + glued, end)
        if len(run) >= 30:
            yield from ((start + left, start + right) for left, right in _shaped(run))


def _prefixed(text: str, at: int, end: int) -> Spans:
    done = at
    for piece in text[at:end].replace("$", " $").translate(_BREAKS).replace("  $", " $").split(" "):
        at = text.find(piece, at, end)
        if at >= done and piece:
            if stop := _token_end(text, at):
                done = stop
                yield at, stop
            elif len(piece) == 20 and piece.startswith(_AWS_IDS) and piece.isupper():
                yield at, at + 20
                yield from _beside(text, at, r"[\w+/]{40}")
            elif len(piece) == 34 and piece.startswith("AC") and not piece[2:].strip(_HEX):
                yield from _beside(text, at, "[0-9a-f]{32}")  # Twilio
        at += len(piece)


def _token_end(text: str, at: int) -> int:
    for prefix, chars, least in _BY_HEAD.get(text[at : at + 3], ()):
        if text.startswith(prefix, at):
            start = at + len(prefix)
            body = text[start : skip(text, start, chars)]
            if len(body) >= least and _is_token_body(prefix, body) and not _mid_word(text, at):
                return skip_back(text, skip_all(text, start, chars), ".,:")
    return _discord_end(text, at) if text[at] in "MNO" else 0


def _is_token_body(prefix: str, body: str) -> bool:
    if prefix == "pat":  # Airtable; too common a start of words to go by alone.
        return body[14] == "." and body[15:56].isalnum()
    if "x" * 8 in body.lower():
        return False
    longest = max(body.translate(_BREAKS).split() or [""], key=len)
    if len(longest) >= 20 and prefix not in ("sl.", "re_"):
        return looks_random(longest) or any(digit in longest for digit in DIGITS)
    is_mixed = all(any(map(test, body)) for test in (str.isupper, str.islower, str.isdigit))
    return looks_random(body) or (is_mixed and len(prefix) > 4)


def _mid_word(text: str, at: int) -> bool:
    """A short prefix means little inside a longer name, a path or base64."""
    is_short = text.startswith(("re_", "fc-", "pa-", "key-", "EAA"), at)
    return is_short and text[at - 1 : at] in ("-", "_", "+", "/")


def _discord_end(text: str, at: int) -> int:
    end = skip(text, at, _URL_SAFE + ".")
    sizes = [len(part) for part in text[at:end].rstrip(".").split(".")]
    fits = len(sizes) == 3 and 23 <= sizes[0] <= 28 and sizes[1] == 6 and sizes[2] >= 27
    return at + sum(sizes) + 2 if fits and looks_random(text[at:end]) else 0


def _beside(text: str, at: int, pattern: str) -> Spans:
    """A secret with no prefix, known by lying beside its account's id."""
    shape = re.compile(rf"(?a)(?<![\w+/]){pattern}(?![\w+/])")
    for match in shape.finditer(text, max(0, at - 120), at + 200):
        is_commit = len(match[0]) == 40 and not match[0].strip(_HEX)
        if not is_commit and looks_random(match[0]):
            yield match.span()


def _shaped(run: str) -> Spans:
    for literal, pattern in _SHAPES:
        if literal in run:
            yield from (match.span() for match in re.finditer(pattern, run))
