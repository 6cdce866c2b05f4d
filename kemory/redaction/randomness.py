"""Telling a machine's output from words and numbers."""

_SAMPLE = 80

# The letters that commonly follow each letter in English words and in identifiers.
_FOLLOWERS = """a:bcdgiklmnprstuvwxy b:aceijlorsuy c:acehiklmorstu d:adeilorstu
    e:abcdefgiklmnopqrstvwxy f:aefilorstu g:aehilnorsu h:aeiortu i:abcdefglmnoprstvxz
    j:aei k:aeilsw l:adefilnopstuy m:abdeimopsu n:acdefgiklnopstuv
    o:abcdfgijklmnoprstuvw p:adeiloprstuy q:u r:acdefgiklmnoprstuvwy s:acehiklmopstuy
    t:acdefhilmoprstuwy u:abcdefgilmnprst v:aeio w:aehinors x:aceipt y:aeinpst z:ei"""
_FOLLOWS = {entry[0]: entry[2:] for entry in _FOLLOWERS.split()}


def looks_random(value: str) -> bool:
    value = value[:_SAMPLE]
    letters, digits = sum(map(str.isalpha, value)), sum(map(str.isdigit, value))
    if letters < 2 or (not digits and value.islower() and ("." in value or "_" in value)):
        return False
    import re  # Most prompts that say "key" or "design" never get here.

    pieces = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", value)
    in_words = sum(len(piece) for piece in pieces if _is_word(piece.lower()))
    # Names seldom change case or break for a digit as often as keys do.
    breaks = len(pieces) - sum(map(value.count, "_-./:"))
    enough = 0.6 if breaks * 3.5 > letters else 0.4
    return in_words < enough * (letters + digits / 2)


def _is_word(piece: str) -> bool:
    odd = sum(piece[at + 1] not in _FOLLOWS[piece[at]] for at in range(len(piece) - 1))
    return len(piece) > 2 and odd <= len(piece) // 6
