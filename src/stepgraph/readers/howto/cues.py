"""What a text's wording says that it is: an instruction, a remark, an amount, or a detail about the how-to.

The words are English. In another language nothing is an instruction or a remark, and the layout decides.
"""

import re

from stepgraph.readers.howto.grammar import instructions, is_gerund, with_straight_apostrophes


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Return a pattern for a text that starts in one of these ways, after any emoji or punctuation."""
    return re.compile(rf"\W*?(?:{'|'.join(patterns)})", re.IGNORECASE)


_REMARK = _any_of(
    r"(?:i|my|our|we|you|this|these|that|it|they|there|here|who|what|why|did|do you|everyone|nothing)\b",
    r"(?:perfect|great|good|delicious|best|excellent|inspired|based)\b",
    r"(?:the|an?|although|sometimes|may|can|would|but|most|some|originally|credit)\b"
    r"(?=.* (?:the|and|of|to|with|it)\b)",
    r"\w[^.!?]*? (?:is|are|was|were|isn't|aren't|has|makes|goes|tastes|keeps|comes)\b(?! \w+ed\b)",
    r"\w.*\?$",
)
_ADVICE = _any_of(
    r"(?:\w+ly,? |first,? )?(?:use|keep|try|get|buy|check|(?:make|be) sure|always|never|if|before|for)\b",
    r"(?:you|i|we)\b",
)
_SIGN_OFF = _any_of(
    r"(?:and |now )?enjoy(?: it| them| your [\w ]{1,25})?\W*$",
    r"(?:bon app[eé]tit|voil[aà]|that's (?:it|all)|yum+y?|(?:all )?done|happy \w+ing|have fun|good luck)\W*$",
    r"(?:cheers|love|regards|best wishes)\W*$",
    r"(?:thanks|thank you|congratulations|(?:i |we )?hope you|let (?:me|us) know|did you (?:make|try))\b",
    r"(?:leave a (?:comment|reply|review)|subscribe|share this|follow (?:me|us)|check out|try our)\b",
    r"if you (?:liked?|enjoyed|made|try|tried) (?:this|it)\b",
    r"if you .{0,100}\b(?:pull request|an issue|feedback|a comment|let (?:me|us) know)\b",
)
_DETAIL = _any_of(
    r"(?:serves|servings?|portions?|yields?|makes|ready in|duration|calories)\b"
    r"[ :-]+(?:about |around |~ ?)?\d",
    r"(?:total )?(?:prep|preparation|cook|cooking|baking|resting|active|total)?(?: ?time)(?: ?:| \d)",
    r"(?:prep|preparation|cook|cooking|total) ?[:-] (?:about |~ ?)?\d[^.]{0,30}$",
    r"(?:sources?|author|difficulty|from|by|tags?|categor(?:y|ies)|keywords?|cuisine|course|rating|date) ?:",
    r"(?:credits?|licen[cs]e|servings?|serves|yields?|contributors?) ?:",
    r"(?:recipe )?(?:adapted|taken|originally|recipe|photos?|contributed|submitted|courtesy)"
    r" (?:from|by|of)\b",
    r"(?:posted (?:by|on|to)|originally published|last updated|copyright|per serving|sent from my)\b",
    r"(?:from|(?<=--) ?)(?-i:(?: ?[A-Z][\w']+){1,3})$",
    r"https?://\S+$|(?<=©)|[\w ]{1,30}:: |(?:#[^\W\d][\w/-]*,? ?)+$|\d+ (?:servings?|portions?)$",
)
_AMOUNT = re.compile(
    r"\W?(?:[\d¼-¾⅐-⅞]|(?:an?|one|two|three|four|half|quarter|pinch|dash|handful|bunch|some|few|salt"
    r"|about(?= [\da])|(?:juice|zest) of)\b)",
    re.IGNORECASE,
)


def opens_with_work(text: str) -> bool:
    """Return whether a text's first sentence is an instruction."""
    return instructions(text)[0]


def heads_work(heading: str) -> bool:
    """Return whether a heading says what to do, as "Bake it" and "Baking" do."""
    return opens_with_work(heading) or is_gerund(heading.partition(" ")[0].rstrip(":"))


def opens_with_command(text: str) -> bool:
    """Return whether a text opens with an instruction that no tip or introduction would open with."""
    return opens_with_work(text) and not (_ADVICE.match(with_straight_apostrophes(text)) or is_sign_off(text))


def asks_for_work(text: str) -> bool:
    """Return whether any of a text's sentences is an instruction."""
    return any(instructions(text))


def is_remark(text: str) -> bool:
    """Return whether a text plainly tells or asks something, and asks for no work."""
    return is_sign_off(text) or (
        not asks_for_work(text) and bool(_REMARK.match(with_straight_apostrophes(text)))
    )


def is_sign_off(text: str) -> bool:
    return bool(_SIGN_OFF.match(with_straight_apostrophes(text)))


def is_only_sign_off(text: str) -> bool:
    """Return whether a text takes its leave, with no instruction in a later sentence."""
    return is_sign_off(text) and not any(instructions(text)[1:])


def is_detail(text: str) -> bool:
    """Return whether a text is a line such as "Serves 4" or "tags: quick"."""
    return len(text) < 300 and bool(_DETAIL.match(text)) and not asks_for_work(text.partition(". ")[2])


def has_amount(text: str) -> bool:
    return bool(_AMOUNT.match(text))
