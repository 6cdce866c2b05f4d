"""The little words of languages other than English, which any two sentences may share."""

from kemory.vault.search import terms

# German, French, Spanish, Portuguese, Italian, Dutch, Polish, Russian and Hindi, spelled as terms.
_WORDS = """
    aber alle als auch auf aus bei bitte das dass dem den der des die diese dieser doch du ein eine
    einem einen einer er es für habe haben hat ich im immer ist kann kannst machen man mir mit muss
    nach nicht noch nur oder sich sie sind soll um und uns vom von vor warum wenn werden wie wir
    wird zu zum zur über
    au aux avec ce ces cette comme dans de elle en est et faire faut il je la le les mais ne nous ou
    par pas peux plus pour pourquoi qu que qui sa se ses son sont sur tous tout toutes tu un une
    vous à ça être
    al como con cuando debe del el esta este esto está favor hacer hay las lo los más nada para pero
    por puedes qué si sin su también todas todo todos una ya
    ao com da das dos ele em fazer foi isso mais mas na nas nos não os pode ser seu são tem um uma
    você é
    alla anche che ci dei della di fare gli ma nel non per perché più puoi questa questo sono è
    aan bij dat dit een geen het ik maar met moet naar niet ook op te van voor wij wordt zijn
    ale czy dla jak jest już na nie od oraz po przez się tak tego tylko że
    бы был было вот все всех вы да для до его если есть еще же за из или как когда ли мне можно мы
    на надо не нет но нужно он от по при так там то только ты уже что чтобы это этот
    और इस एक कय कर क जत थ नह पर म यह स ह हर कए लए गय
"""
_CHINESE = "的了是我你他她们这那吗吧呢把被请帮在和也都就很么个一不"


def without_little_words(found: list[terms.Term]) -> list[terms.Term]:
    """Many are also English words or names, such as "die" and "os", so one alone is kept."""
    words = set(_WORDS.split())
    little = {term.whole for term in found if _is_little(term.whole.spellings[0], words)}
    return [term for term in found if term.whole not in little] if len(little) > 1 else found


def _is_little(word: str, words: set[str]) -> bool:
    if word.isascii() or word in words:
        return word in words
    # Japanese writes its endings and particles in hiragana.
    return any("\u3041" <= letter <= "\u309f" or letter in _CHINESE for letter in word)
