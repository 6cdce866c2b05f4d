"""Words that turn up in any talk about software, so that sharing one means little."""

_WORDS = frozenset(
    """
    able actually add admin after ago allow almost already always another answer anything api app
    apply approach ask available away back bad bar base best better big bit block body bottom box
    break bug build button call card case cause center change check class clean clear click close
    code column come comment common component config continue copy correct crash create current data
    date day default define delete detail different display doc easy edit else empty end enough
    error even ever every everything exist expect explain fail false fast feature field file filter
    find fine finish first fix folder follow form four front full function get give go good great
    group half handle happen hard head header help hide high home hour id idea implement import
    include info input inside instead issue item keep key kind know label large last later leave
    less let level like line link list little load local log long look lot low main make many match
    maybe mean menu message method minute miss mode module month move much name need never new next
    none nothing number object off often ok okay old one open option order output page part pass
    path people pick place point possible pretty print problem product project put question quick
    read real really reason refactor remove rename replace repo request response result return right
    round route row run save say screen search second section see seem select send service set
    setting short show side simple since size slow small something sort src start state status stay
    step still stop string style support sure switch tab table take tell test text thank thing think
    three time title today top true try turn two type undefined update use user value variable
    version view wait want warn way web week well whole window without word work write wrong year
    yes yet
    """.split()  # noqa: SIM905
)
_ENDINGS = {"": "", "s": "", "es": "", "d": "", "ed": "", "ing": "", "ies": "y", "ied": "y"}


def is_everyday(word: str) -> bool:
    if len(word) < 3:
        return word.isascii() or len(word) == 1  # Two characters of Chinese are a word.
    stems = [word.removesuffix(end) + base for end, base in _ENDINGS.items() if word.endswith(end)]
    return any(stem in _WORDS or f"{stem}e" in _WORDS for stem in stems)
