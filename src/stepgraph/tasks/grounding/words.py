"""Entities as runs of a step's words, which is how the taggers see them."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

import torch
from torch import Tensor

from stepgraph.core.procedure import Entity, Step
from stepgraph.core.words import Span
from stepgraph.tasks.grounding.crf import WordSpan, to_tags

NOTHING_TAGGED = "no step in the training split has both words and labelled entities"


def word_span(words: list[Span], entity: Entity) -> WordSpan:
    """Return the words that an entity touches, or the next word if it is only white space."""
    first = min(bisect_right(words, entity.start, key=itemgetter(1)), len(words) - 1)
    return first, max(bisect_left(words, entity.end, key=itemgetter(0)), first + 1)


def step_tags(step: Step, words: list[Span]) -> Tensor:
    return torch.tensor(to_tags((word_span(words, entity) for entity in step.entities or []), len(words)))


def unboxed_entity(text: str, words: list[Span], span: WordSpan) -> Entity:
    start, end = words[span[0]][0], words[span[1] - 1][1]
    return Entity(start=start, end=end, text=text[start:end], boxes=[])
