"""Memories to bring up unasked: those that bear on a prompt, and those that a new one resembles.

The first goes by words alone, since a hook cannot wait for a model. Most of the time there is none.
"""

import math

from kemory.vault import records
from kemory.vault.database import slots
from kemory.vault.search import index, terms
from kemory.vault.search.everyday import is_everyday
from kemory.vault.search.grammar import without_little_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Database, Row
    from kemory.vault.interface import Memory
    from kemory.vault.scope import Scope
    from kemory.vault.search.index import Match
    from kemory.vault.search.meaning import Meaning

INDEX_BUDGET = 2000
CANDIDATES = 12
TERMS_TO_FIND_BY = 6
PROMPT_ENDS = 600  # Characters read from each end: what is between was mostly pasted.

# The share of notes that are taken to hold a term, until the vault is large enough to tell.
EVERYDAY_SHARE, WORD_SHARE, NAME_SHARE = 1 / 25, 1 / 500, 1 / 50_000
NOTES_TO_TELL = 200
CAUTION = 0.25  # The power of the vault's size by which words are taken to be more common.
NOTES_ON_A_NAME = 4  # So many may be about one error code without making it common.
NOTE_LENGTH = 200  # Characters. A longer text holds more terms by chance.
CHANCE = 0.1  # At most this likely that some memory in the vault would match as well by accident.
SAME_SUBJECT = 0.65  # A cosine similarity.


def to_prompt(database: Database, prompt: str, within: Scope) -> list[Memory]:
    """Memories that share too much with the prompt for it to be chance, the surest first."""
    within = within.among("+kind", [records.MEMORY]).where("rated_down <= rated_up")
    prompt = _ends(prompt)
    every = without_little_words(terms.of_query(prompt, len(prompt)))
    telling = sorted(every, key=_expected_share)[: terms.MAX_TERMS]
    reader = index.Reader(database, within)
    matches = [(_share(match), match) for match in reader.look_up(telling, INDEX_BUDGET)]
    matches.sort(key=lambda pair: pair[0])
    asked, among = len({term.whole for term in every}), max(reader.size, NOTES_TO_TELL)
    surprises = index.totals((match.seqs, -math.log(share)) for share, match in matches)
    needed = math.log(among / CHANCE)

    def chance(row: Row) -> float:
        # The parts of an identifier go together, so only the rarest of them counts.
        held = {m.term.whole: share for share, m in reversed(matches) if row["seq"] in m.seqs}
        longer = max(1, len(row["content"]) / NOTE_LENGTH)
        likelihood, least = 1.0, 1.0
        for count, share in enumerate(sorted(held.values()), 1):
            likelihood *= min(1, share * longer)
            least = min(least, likelihood * math.comb(asked, count))
        return least * among

    rows = _best(database, {seq: sum for seq, sum in surprises.items() if sum >= needed}, within)
    return [records.as_memory(row) for row in sorted(rows, key=chance) if chance(row) <= CHANCE]


def focused(memory: Memory, prompt: str, width: int) -> Memory:
    """Starting at the part that bears on the prompt, if it will be cut to `width`."""
    return memory | {"content": terms.passage(memory["content"], _ends(prompt), width)}


def resembling(database: Database, content: str, within: Scope, meaning: Meaning) -> list[Memory]:
    """Memories that say much the same, or the opposite: the two differ in a word or two."""
    within = within.among("+kind", [records.MEMORY])
    wanted = _whole_terms(content)
    telling = sorted(wanted, key=lambda term: (_expected_share(term), -len(term.spellings[0])))
    matches = index.Reader(database, within).look_up(telling[:TERMS_TO_FIND_BY], INDEX_BUDGET)
    shared = index.totals((match.seqs, match.weight) for match in matches)
    ours = set(map(_stem, wanted))

    def is_alike(row: Row) -> bool:
        theirs = set(map(_stem, _whole_terms(row["content"])))
        common, sizes = len(ours & theirs), (len(ours), len(theirs))
        is_mostly_within = common >= max(3, 0.75 * min(sizes)) and max(sizes) < terms.MAX_TERMS
        return 4 * common >= sum(sizes) or is_mostly_within

    rows = _best(database, shared, within)
    alike = {row["seq"] for row in rows if is_alike(row)}
    # Only among those that share a word: to a model, texts in a language it lacks are all alike.
    unsure = {row["seq"] for row in rows} - alike
    if unsure and meaning.is_loaded() and (probe := meaning.probe(content)):
        cosines = probe.similarities(unsure)
        alike |= {seq for seq in cosines if cosines[seq] >= SAME_SUBJECT}
    return [records.as_memory(row) for row in rows if row["seq"] in alike]


def _stem(term: terms.Term) -> str:
    """Cruder than the index's, which would take a query for each word."""
    word = term.spellings[0]
    if term.is_name or not word.isalpha():
        return word
    return word.removesuffix("ing").removesuffix("ed").rstrip("es")[:6] or word


def _ends(prompt: str) -> str:
    is_long = len(prompt) > 2 * PROMPT_ENDS
    return f"{prompt[:PROMPT_ENDS]} {prompt[-PROMPT_ENDS:]}" if is_long else prompt


def _whole_terms(content: str) -> list[terms.Term]:
    found = without_little_words(terms.of_query(content[: 2 * PROMPT_ENDS], 2 * PROMPT_ENDS))
    return [term for term in found if term.weight == 1][: terms.MAX_TERMS]


def _share(match: Match) -> float:
    """How likely it is that a record holds this term."""
    expected = _expected_share(match.term)
    others = max(match.count - (NOTES_ON_A_NAME if expected == NAME_SHARE else 1), 0)
    share = (others + expected * NOTES_TO_TELL) / (match.among + NOTES_TO_TELL)
    return share if expected == NAME_SHARE else min(1, share * _caution(match.among))


def _caution(size: float) -> float:
    """Words keep company, so in a large vault a few meet far more often than their counts imply."""
    return float(max(1, size / NOTES_TO_TELL) ** CAUTION)


def _expected_share(term: terms.Term) -> float:
    if is_everyday(term.spellings[0]):
        return EVERYDAY_SHARE
    parts = term.spellings[-1].split()
    is_plain = len(parts) == 2 and all(map(is_everyday, parts))  # Such as src/api or userId.
    return NAME_SHARE if term.is_name and not is_plain else WORD_SHARE


def _best(database: Database, scores: dict[int, float], within: Scope) -> list[Row]:
    def place(seq: int) -> tuple[float, int]:
        return -scores[seq], -seq

    if not (best := sorted(scores, key=place)[:CANDIDATES]):
        return []
    within = within.where(f"seq IN ({slots(best)})", *best)
    rows = database.run(f"SELECT * FROM records NOT INDEXED WHERE {within.sql}", within.values)
    return sorted(rows, key=lambda row: place(row["seq"]))
