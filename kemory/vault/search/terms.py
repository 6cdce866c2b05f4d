"""Text as search terms. The index stems words and drops accents; this adds what it cannot see.

`re` is imported where it is needed, which for a prompt in plain English is nowhere.
"""

from functools import lru_cache

MAX_TERMS = 32
PART_WEIGHT = 0.5  # Of one word in an identifier, or one character in a run of Chinese.

_WORD = r"[^\W_]+"
_ASCII_BREAKS = {code: " " for code in range(128) if not chr(code).isalnum()}
_CAMEL_BREAK = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
# Scripts that put no spaces between words: Thai, kana, Han and, for its endings, Hangul.
_UNSPACED = "([\u0e01-\u0e5b\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
_HAN = ("\u3400", "\u9fff")
# The index drops accents only from Latin letters, and only those that Unicode can split off.
_PLAIN_LETTERS = str.maketrans("łøđıёάέήίόύώϊϋ", "lodiеαεηιουωιυ")
_OPTIONAL_MARKS = dict.fromkeys([*range(0x5B0, 0x5BE), 0x5C1, 0x5C2, 0x640, *range(0x64B, 0x653)])

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being below
    between both but by can could d did didn do does doesn doing don done down during each few for
    from further had has have having he her here hers him his how i if in into is isn it its just
    let ll m me might more most must my no nor not now of off on once only or other our out over own
    please re s same shall she should so some such t than that the their them then there these they
    this those through to too under until up us ve very was we were what when where which while who
    whom whose why will with would you your
    """.split()  # noqa: SIM905
)
# What a suffix stemmer cannot relate.
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught child/children choose/chose/chosen come/came draw/drew/drawn drive/drove/driven
    eat/ate/eaten fall/fell/fallen feel/felt find/found fly/flew/flown forget/forgot/forgotten
    freeze/froze/frozen get/got give/gave/given go/went/gone grow/grew/grown hear/heard
    hide/hid/hidden hold/held index/indices keep/kept know/knew/known leave/left lose/lost make/made
    mean/meant meet/met pay/paid person/people run/ran say/said see/saw/seen sell/sold send/sent
    speak/spoke/spoken spend/spent take/took/taken teach/taught tell/told think/thought
    throw/threw/thrown win/won write/wrote/written
"""
_FORMS = {word: group.split("/") for group in _IRREGULAR.split() for word in group.split("/")}


class Term:
    """Matches a text that holds any of the `spellings`, each a word or a phrase."""

    def __init__(self, spellings: list[str], weight: float = 1, is_name: bool = False) -> None:
        self.spellings = spellings
        self.weight = weight
        self.is_name = is_name  # An identifier, a path or a code: something that prose lacks.
        self.whole = self  # Or the identifier that this is a part of.


def indexable(text: str) -> str:
    """The text with its identifiers both split and joined, and unspaced scripts in pairs."""
    text = _normalised(text)
    if not text.isascii():
        pieces = _around_unspaced(text)
        pieces[1::2] = [" ".join([*_pairs(run), *run]) for run in pieces[1::2]]
        text = " ".join(pieces)
    joined = []
    chunks = text.split()
    for index, chunk in enumerate(chunks):
        if "_" in chunk or not (chunk.islower() or (rest := chunk[1:]) == rest.lower()):
            chunks[index], names = _split_and_joined(chunk)
            joined += names
    return _folded(" ".join([*chunks, *joined]))


@lru_cache(4096)  # An import meets the same identifiers again and again.
def _split_and_joined(chunk: str) -> tuple[str, list[str]]:
    import re

    names = map(_parts, re.findall(r"\w+", chunk))
    return _camel_split(chunk), ["".join(parts) for parts in names if len(parts) > 1]


def of_query(query: str, most: int = MAX_TERMS) -> list[Term]:
    """The distinct terms, without stop words unless there is nothing else."""
    pieces = _around_unspaced(_normalised(query))
    found = [term for chunk in " ".join(pieces[::2]).split() for term in _of_chunk(chunk)]
    for run in pieces[1::2]:
        found += [Term([pair]) for pair in _pairs(run) or [run]]
    for run in pieces[1::2]:
        found += [Term([c], PART_WEIGHT) for c in run if _HAN[0] <= c <= _HAN[1]]
    distinct: dict[str, Term] = {}
    for term in found:
        distinct.setdefault(term.spellings[0], term)
    telling = [term for spelling, term in distinct.items() if spelling not in STOP_WORDS]
    return (telling or list(distinct.values()))[:most]


def words(text: str) -> set[str]:
    """The distinct words that say something."""
    return set(_words_in(indexable(text))) - STOP_WORDS


def passage(text: str, query: str, width: int) -> str:
    """The text from where the next `width` characters hold the most of the query's terms."""
    if len(text) <= width:
        return text
    lower, wanted = text.lower(), {each for term in of_query(query) for each in term.spellings}
    places = [lower.find(spelling) for spelling in wanted]
    starts = [0, *sorted(max(0, place - width // 5) for place in places)]
    best = max(starts, key=lambda at: sum(each in lower[at : at + width] for each in wanted))
    start = max(best, text.find(" ", best, best + width // 5) + 1)
    return f"…{text[start:]}" if best else text


def _of_chunk(chunk: str) -> list[Term]:
    """The terms of something without spaces, such as `deploys`, `getUserById` or `src/app.py`."""
    if "'s" in (chunk := chunk.replace("’", "'")):
        import re

        chunk = re.sub(r"(?<=\w)'s\b", "", chunk)
    if chunk[:3].lower() == "qu'" or (chunk[1:2] == "'" and chunk[0].lower() in "cdjlmnst"):
        chunk = chunk.partition("'")[2]  # As in l'archive.
    parts = _parts(chunk)
    if len(parts) == 1:
        is_code = not parts[0].isalpha() and not parts[0].isdigit()
        return [Term(_FORMS.get(parts[0], parts), is_name=is_code)]
    if all(part in STOP_WORDS for part in parts):
        return [Term([part]) for part in parts]
    bare = chunk.strip(".,;:!?()'")
    letters = bare.replace("-", "").replace("'", "")
    # Prose has hyphens and apostrophes too, and Indian scripts fall apart at their vowel signs.
    is_prose = (letters != bare and letters.isalpha()) or not any(map(str.isascii, parts))
    whole = Term(["".join(parts), " ".join(parts)], is_name=not is_prose)
    pieces = [Term([part], PART_WEIGHT) for part in parts]
    for piece in pieces:
        piece.whole = whole
    return [whole, *pieces]


def _parts(name: str) -> list[str]:
    return _words_in(_folded(_camel_split(name)))


def _camel_split(name: str) -> str:
    if name[1:] == name[1:].lower() or (name.isupper() and name.isalpha()):
        return name
    import re

    return re.sub(_CAMEL_BREAK, " ", name)


def _words_in(text: str) -> list[str]:
    if text.isascii():
        return text.translate(_ASCII_BREAKS).split()
    import re

    return re.findall(_WORD, text)


def _around_unspaced(text: str) -> list[str]:
    """The text in pieces, of which every second one is in a script without spaces."""
    if text.isascii():
        return [text]
    import re

    return re.split(_UNSPACED, text)


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else text.casefold().translate(_PLAIN_LETTERS)


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFKC", text).translate(_OPTIONAL_MARKS)
