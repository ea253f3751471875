"""Whether an English clause is an instruction, judged by its first words."""

import re
from functools import lru_cache
from itertools import dropwhile, pairwise

from stepgraph.readers.howto.verbs import (
    ADVERBS,
    AMBIGUOUS_VERBS,
    AUXILIARIES,
    CONDITIONS,
    IRREGULAR_PAST,
    NOT_VERBS,
    OBJECTS,
    PEOPLE,
    TIMES,
    VAGUE_VERBS,
    VERBS,
)

_CLAUSE_START = re.compile(r"(?<=[.!?:;])[\"')]? ")
_GOES_IN = re.compile(r"\b(?:go|goes) in(?:to the| the| first| next| last| now|$)")
_WORD = re.compile(r"[^\W_]+(?:'\w+)?|,")


def with_straight_apostrophes(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


@lru_cache(maxsize=16384)
def instructions(text: str) -> tuple[bool, ...]:
    """Return, for each main clause, whether it is an instruction."""
    clauses = (
        _WORD.findall(clause[:300].lower()) for clause in _CLAUSE_START.split(with_straight_apostrophes(text))
    )
    return tuple(_is_instruction(words) for words in clauses)


def _is_instruction(words: list[str]) -> bool:
    words = _without_adverbs(words)
    if _is_command(words) or _is_narrated(words) or _is_required(words):
        return True
    if not words or (words[0] not in CONDITIONS and TIMES.isdisjoint(words[1:3])):
        return False
    # The verb follows a condition or a place, with a comma or without: "In a bowl mix the eggs."
    return any(
        _is_command(rest := _without_adverbs(words[n:]), needs_object=words[n] != ",") or _is_narrated(rest)
        for n in range(2, len(words))
        if words[n - 1] not in ("to", "you", "i", "we", "can")
    )


def _without_adverbs(words: list[str]) -> list[str]:
    return list(dropwhile(lambda word: word in ADVERBS or (word.endswith("ly") and word not in VERBS), words))


def _is_command(words: list[str], needs_object: bool = False) -> bool:
    verb, following = [*words, "", ""][:2]
    if following in ("is", "of", "are"):
        return False
    if (verb in VERBS or (verb, following) == ("season", "to")) and not needs_object:
        return True
    if verb not in VERBS and verb not in AMBIGUOUS_VERBS:
        # No list has every verb, but few other words open a sentence and take an object: "Nuke the plate."
        is_bare = verb.isalpha() and verb not in NOT_VERBS and not verb.endswith(("ing", "ed", "s"))
        return is_bare and following in ("the", "them", "your") and not needs_object
    # "Oil for frying" is an ingredient, and "Rest for an hour" is not.
    has_object = following in OBJECTS and not (following == "for" and "".join(words[2:3]).endswith("ing"))
    return has_object or (not needs_object and (following.isdigit() or not VERBS.isdisjoint(_joined(words))))


def _joined(words: list[str]) -> list[str]:
    """Return the words that follow "and" or "then", where the next verb of an instruction would stand."""
    return [word for before, word in pairwise(words) if before in ("and", "then")]


def _is_narrated(words: list[str]) -> bool:
    """Return whether the words say that someone does the work, as in "I glued the halves"."""
    if not words or words[0] not in PEOPLE:
        return False
    rest = _without_adverbs(list(dropwhile(lambda w: w in AUXILIARIES or w in ADVERBS, words[1:])))
    if not rest:
        return False
    return any(_is_command([stem, *rest[1:]]) for stem in _verbs_of(rest[0]))


def _is_required(words: list[str]) -> bool:
    """Return whether the words ask for work with no doer, as in "It must be sanded" or "The salt goes in"."""
    if _GOES_IN.search(" ".join(words)):
        return True
    triples = zip(words, words[1:], words[2:], strict=False)
    return any(
        modal in ("must", "should") and be == "be" and _verbs_of(word) - {word} for modal, be, word in triples
    )


def is_gerund(word: str) -> bool:
    stem = word.lower().removesuffix("ing")
    return word.lower().endswith("ing") and any(map(_verbs_of, (stem, f"{stem}e", stem[:-1])))


def _verbs_of(word: str) -> set[str]:
    """Return the verbs of work that a word is a form of."""
    stems = {word, IRREGULAR_PAST.get(word, word)}
    if word.endswith("ed"):
        stems |= {word[:-1], word[:-2], word[:-3], word[:-3] + "y"}
    return {stem for stem in stems if stem in VERBS or stem in AMBIGUOUS_VERBS} - VAGUE_VERBS
