"""Words of English how-tos."""

import re
import unicodedata
from functools import lru_cache

Span = tuple[int, int]

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+|\S")  # An accent may be a separate combining character.

# These words say nothing about which thing a step works on: grammar, amounts, times and degrees.
STOP_WORDS = frozenset(
    """
    a about above across after again all almost along also an and another any are around as at away back be
    been before being between both but by can could do does don down during each either enough even every
    few for from further has have how i if in inside into is it its just least less ll may me more most much
    my need no not now of off on once one only onto or other our out over own per re s should so some such t
    than that the their them then there these they this those through till to together too two three four
    five six under until up upon us use using ve very was we well were what when where which while will with
    within without would you your approximately approx c f cm mm g kg ml l oz lb lbs inch inches cup cups
    tbsp tsp tablespoon tablespoons teaspoon teaspoons degree degrees gas mark min mins minute minutes hour
    hours second seconds time times large small medium high low little half bit gently lightly evenly
    thoroughly occasionally constantly frequently completely slightly finely carefully gradually slowly
    """.split()
)


def word_spans(text: str) -> list[Span]:
    """Return the span of each run of letters or digits, and of each punctuation mark."""
    return [match.span() for match in _WORD.finditer(text)]


def fold(text: str) -> str:
    """Return the text in lower case and NFC form, so that each accented letter has one spelling."""
    return unicodedata.normalize("NFC", text.lower())


def content_words(text: str) -> list[str]:
    words = (match[0] for match in _WORD.finditer(fold(text)))
    return [word for word in words if word.isalpha() and word not in STOP_WORDS]


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """Return a stem that matches the word's other forms: "chop" and "chopped", "berry" and "berries"."""
    word = re.sub(r"ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w{2}[^s])s$", "", word)
    word = re.sub(r"(?<=\w{3})(ing|ed|e)$", "", word)
    return re.sub(r"(?<=\w{2})(\w)\1$", r"\1", word)
