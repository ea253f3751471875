"""A procedure as tensors for the grounding network."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Entity, Procedure, Step
from stepgraph.core.words import Span, word_spans
from stepgraph.encoders.describer import encoder_words
from stepgraph.encoders.table import Features, Words, first_image
from stepgraph.encoders.text.network import tokenizer
from stepgraph.tasks.grounding.crf import WordSpan
from stepgraph.tasks.grounding.seq_gmper.network import Regions, Text
from stepgraph.tasks.grounding.words import NOTHING_TAGGED, word_span
from stepgraph.training.model import State

WINDOW = 126  # word pieces, without the two that frame them


class RegionState(State):
    region_size: int


def box_labelled(step: Step) -> list[Entity]:
    """Return the entities that are labelled in the step's first image, with boxes or with none."""
    return [e for e in step.entities or [] if step.images and e.boxes is not None and not e.image]


class StepInput(NamedTuple):
    step: Step
    words: list[Span]
    text: Text
    image: Regions | None
    context: torch.Tensor | None = None  # word pieces that say what the image shows

    def word_span(self, entity: Entity) -> WordSpan:
        return word_span(self.words, entity)


Document = Mapping[int, StepInput]


def step_inputs(
    procedure: Procedure, features: Features, regions: int | None = None, encoder: str = "minilm"
) -> dict[int, StepInput]:
    """Return the inputs by step number, with at most `regions` for each image.

    Steps with no words are left out.
    """
    inputs = {}
    for number, step in enumerate(procedure.steps):
        if words := word_spans(step.text):
            image = None
            if step.images:
                image_features = first_image(features, step)
                columns = (image_features.boxes, image_features.scores, image_features.features)
                image = Regions(*(torch.tensor(column[:regions]).float() for column in columns))
            if encoder == "glip":
                text = word_vectors(words, encoder_words(features, step))
            else:
                text = word_pieces([step.text[a:b] for a, b in words], encoder)
            inputs[number] = StepInput(step, words, text, image)
    return inputs


def tagged_documents(documents: Iterable[Document]) -> list[Document]:
    """Return the documents that have labelled spans to learn from."""
    if tagged := [d for d in documents if any(item.step.entities is not None for item in d.values())]:
        return tagged
    raise StepgraphError(NOTHING_TAGGED)


def word_pieces(words: list[str], encoder: str) -> Text:
    vocabulary = tokenizer(encoder)
    pieces: list[int] = []
    starts = []
    for ids in vocabulary(words, add_special_tokens=False)["input_ids"]:
        starts.append(len(pieces) + 2 * (len(pieces) // WINDOW) + 1)
        pieces += ids or [vocabulary.unk_token_id]  # The tokenizer deletes control characters.
    windows = [
        torch.tensor([vocabulary.cls_token_id, *pieces[first : first + WINDOW], vocabulary.sep_token_id])
        for first in range(0, len(pieces), WINDOW)
    ]
    return Text(windows, torch.tensor(starts))


def word_vectors(words: list[Span], encoded: Words) -> Text:
    """Return an encoder's vectors as the network's text input.

    A word takes the first piece that ends after its start, since a control character has none.
    """
    ends = np.maximum.accumulate(encoded.spans[:, 1])
    first = np.searchsorted(ends, [start for start, _ in words], "right").clip(max=len(ends) - 1)
    return Text([torch.tensor(encoded.vectors).float()], torch.tensor(first))
