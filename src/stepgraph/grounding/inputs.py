"""A procedure as tensors for the grounding network."""

from typing import NamedTuple

import torch

from stepgraph.features.table import Features
from stepgraph.grounding.crf import WordSpan
from stepgraph.grounding.network import Regions, Text
from stepgraph.learning.text import tokenizer
from stepgraph.procedure import Entity, Procedure, Step
from stepgraph.words import Span, word_spans

WINDOW = 126  # word pieces, without the two that frame them


class StepInput(NamedTuple):
    step: Step
    words: list[Span]
    text: Text
    image: Regions | None

    def word_span(self, entity: Entity) -> WordSpan:
        """The words that an entity touches, or the next word if it is only white space."""
        first = min(sum(end <= entity.start for _, end in self.words), len(self.words) - 1)
        return first, max(sum(start < entity.end for start, _ in self.words), first + 1)

    def entity(self, span: WordSpan) -> Entity:
        start, end = self.words[span[0]][0], self.words[span[1] - 1][1]
        return Entity(start=start, end=end, text=self.step.text[start:end])


def step_inputs(procedure: Procedure, features: Features) -> dict[int, StepInput]:
    """By step number. A step with no words has none."""
    inputs = {}
    for number, step in enumerate(procedure.steps):
        if words := word_spans(step.text):
            image = None
            if step.images:
                found = features[step.images[0]]
                image = Regions(
                    *(torch.tensor(a).float() for a in (found.boxes, found.scores, found.features))
                )
            inputs[number] = StepInput(step, words, _text([step.text[a:b] for a, b in words]), image)
    return inputs


def _text(words: list[str]) -> Text:
    vocabulary = tokenizer()
    pieces: list[int] = []
    starts = []
    for own in vocabulary(words, add_special_tokens=False)["input_ids"]:
        starts.append(len(pieces) + 2 * (len(pieces) // WINDOW) + 1)
        pieces += own or [vocabulary.unk_token_id]  # the tokenizer deletes control characters
    windows = [
        torch.tensor([vocabulary.cls_token_id, *pieces[first : first + WINDOW], vocabulary.sep_token_id])
        for first in range(0, len(pieces), WINDOW)
    ]
    return Text(windows, torch.tensor(starts))
