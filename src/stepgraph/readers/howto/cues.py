"""What a text's wording says that it is: an instruction, a remark, an amount, or a detail about the how-to.

The words are English. In another language nothing is an instruction or a remark, and the layout decides.
"""

import re
from functools import lru_cache
from itertools import dropwhile

from stepgraph.readers.howto.verbs import AMBIGUOUS_VERBS, IRREGULAR_PAST, VAGUE_VERBS, VERBS

_CLAUSE_START = re.compile(r"(?<=[.!?:;])[\"')]? ")
_WORD = re.compile(r"[^\W_]+(?:'\w+)?|,")
_ADVERBS = set(
    "again also and but first firstly just last lastly later meanwhile next now ok okay optional or please pre "
    "re second so then third well deep pan , afterwards".split()
)
_CONDITIONS = set(
    "after as at before for from if in inside meanwhile on once over to using when while with without".split()
)
_OBJECTS = set(
    "a all an another any both down each eight every everything five for four half in into it off on one onto "
    "out over six some three "
    "that the them these this those through together two under until up well with your".split()
)
_NOT_VERBS = (
    _CONDITIONS
    | _OBJECTS
    | set(
        "about above although am and are be because behind below between both by can did do during enjoy even "
        "here how hope like love not note of only per remember see since than thank though unless upon were what "
        "where whether which why will would".split()
    )
)
_TIMES = {"minute", "minutes", "hour", "hours", "day", "days", "morning"}
_PEOPLE = {"i", "we", "you", "i'll", "we'll", "you'll", "we're", "let's"}
_AUXILIARIES = set("are can going gonna have like must need should to want will".split())
_REMARK = re.compile(
    r"\W*(?:i|i'm|i've|my|our|we|we've|you|this|these|that|that's|it|it's|they|they're|there|there's|here|here's"
    r"|who|what|why|did|do you|everyone|nothing|perfect|great|good|delicious|best|inspired|based)\b"
    r"|\W*(?:the|a|an|although|sometimes|may|can|can't|would|but|most|some|originally|excellent|credit)\b"
    r"(?=.* (?:the|and|of|to|with|it)\b)"
    r"|[^.!?]*? (?:is|are|was|were|isn't|aren't|has|makes|goes|tastes|keeps|comes)\b(?! \w+ed\b)|.*\?$",
    re.IGNORECASE,
)
_ADVICE = re.compile(
    r"\W*(?:\w+ly,? |first,? )?(?:use|keep|try|get|buy|check|make sure|be sure|always|never|if|before|for|you|i|we)\b",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"\W*(?:(?:and |now )?enjoy(?: it| them| your [\w ]{1,25})?|bon app[eé]tit|voil[aà]|that's (?:it|all)|yum+y?"
    r"|(?:all )?done|happy \w+ing|have fun|good luck|cheers)\W*$"
    r"|\W*(?:thanks|thank you|let (?:me|us) know|leave a|subscribe|share this|follow (?:me|us)|check out|try our"
    r"|(?:i |we )?hope you|if you (?:like|liked|enjoyed|made|try|tried) (?:this|it)|did you (?:make|try))\b",
    re.IGNORECASE,
)
_DETAIL = re.compile(
    r"\W*(?:(?:serves|servings?|portions?|yields?|makes|ready in|duration|calories"
    r"|(?:total )?(?:prep|preparation|cook|cooking|baking|resting|active|total)(?: time)?|time)\b"
    r"(?: ?[:-] |(?<!cook)(?<!prep) )(?:about |around |~ ?)?\d"
    r"|(?:sources?|author|difficulty|from|by|tags?|categor(?:y|ies)|keywords?|cuisine|course|rating|date|credits?"
    r"|licen[cs]e|servings?|serves|yields?|contributors?|(?:prep|preparation|cook|cooking|total) time) ?:"
    r"|(?:recipe )?(?:adapted|taken|originally|recipe|photos?|posted|contributed|submitted|courtesy) (?:from|by|of|on)\b"
    r"|(?:originally published|last updated|copyright|per serving)\b|https?://\S+$)"
    r"|©|[\w ]{1,30}:: |(?:#[^\W\d][\w/-]*,? ?)+$|\d+ (?:servings?|portions?)$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"\W?(?:[\d¼-¾⅐-⅞]|(?:a|an|one|two|three|four|half|quarter|pinch|dash|handful|some|salt)\b)",
    re.IGNORECASE,
)


def opens_with_work(text: str) -> bool:
    """Return whether a text's first sentence is an instruction."""
    return _instructions(text)[0]


def opens_with_command(text: str) -> bool:
    """Return whether a text opens with an instruction that no tip or introduction would open with."""
    return opens_with_work(text) and not (_ADVICE.match(_straight(text)) or is_sign_off(text))


def asks_for_work(text: str) -> bool:
    """Return whether any of a text's sentences is an instruction."""
    return any(_instructions(text))


def is_remark(text: str) -> bool:
    """Return whether a text plainly tells or asks something, and asks for no work."""
    return is_sign_off(text) or (not asks_for_work(text) and bool(_REMARK.match(_straight(text))))


def is_sign_off(text: str) -> bool:
    return bool(_SIGN_OFF.match(_straight(text)))


def is_detail(text: str) -> bool:
    """Return whether a text is a line such as "Serves 4" or "tags: quick"."""
    return len(text) < 300 and bool(_DETAIL.match(text)) and not asks_for_work(text.partition(". ")[2])


def has_amount(text: str) -> bool:
    return bool(_AMOUNT.match(text))


def _straight(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


@lru_cache(maxsize=16384)
def _instructions(text: str) -> tuple[bool, ...]:
    """Return, for each main clause, whether it is an instruction."""
    clauses = (_WORD.findall(clause[:300].lower()) for clause in _CLAUSE_START.split(_straight(text)))
    return tuple(_is_instruction(words) for words in clauses)


def _is_instruction(words: list[str]) -> bool:
    words = _without_adverbs(words)
    if _is_command(words) or _is_narrated(words):
        return True
    if not words or (words[0] not in _CONDITIONS and _TIMES.isdisjoint(words[1:3])):
        return False
    # The verb follows a condition or a place, with a comma or without: "In a bowl mix the eggs."
    return any(
        _is_command(rest := _without_adverbs(words[n:]), needs_object=words[n] != ",") or _is_narrated(rest)
        for n in range(2, len(words))
        if words[n - 1] not in ("to", "you", "i", "we", "can")
    )


def _without_adverbs(words: list[str]) -> list[str]:
    return list(
        dropwhile(lambda word: word in _ADVERBS or (word.endswith("ly") and word not in VERBS), words)
    )


def _is_command(words: list[str], needs_object: bool = False) -> bool:
    verb, following = [*words, "", ""][:2]
    if following in ("is", "of", "are"):
        return False
    if verb in VERBS and not needs_object:
        return True
    if verb not in VERBS and verb not in AMBIGUOUS_VERBS:
        # No list has every verb, but few other words open a sentence and take an object: "Nuke the plate."
        is_bare = verb.isalpha() and verb not in _NOT_VERBS and not verb.endswith(("ing", "ed", "s"))
        return is_bare and following in ("the", "them", "your") and not needs_object
    # "Oil for frying" is an ingredient, and "Rest for an hour" is not.
    has_object = following in _OBJECTS and not (following == "for" and "".join(words[2:3]).endswith("ing"))
    return has_object or (not needs_object and (following.isdigit() or not VERBS.isdisjoint(_joined(words))))


def _joined(words: list[str]) -> list[str]:
    """Return the words that follow "and" or "then", where the next verb of an instruction would stand."""
    return [word for before, word in zip(words, words[1:], strict=False) if before in ("and", "then")]


def _is_narrated(words: list[str]) -> bool:
    """Return whether the words say that someone does the work, as in "I glued the halves"."""
    if not words or words[0] not in _PEOPLE:
        return False
    rest = _without_adverbs(list(dropwhile(lambda w: w in _AUXILIARIES or w in _ADVERBS, words[1:])))
    if not rest:
        return False
    word = rest[0]
    stems = {word, IRREGULAR_PAST.get(word, word)}
    if word.endswith("ed"):
        stems |= {word[:-1], word[:-2], word[:-3], word[:-3] + "y"}
    return any(_is_command([stem, *rest[1:]]) for stem in stems - VAGUE_VERBS)
