"""The inputs of the tracker's networks. Lines can be left out or merged without being encoded again."""

import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stepgraph.core.procedure import Procedure, Step
from stepgraph.core.words import word_spans
from stepgraph.encoders.settings import TextEncoder
from stepgraph.encoders.table import Features
from stepgraph.encoders.text.network import token_states
from stepgraph.encoders.text.states import stored_token_states
from stepgraph.tasks.workflow.cues import things
from stepgraph.tasks.workflow.images import image_similarities
from stepgraph.tasks.workflow.methods.tracker.network import Document
from stepgraph.tasks.workflow.pairs import step_and_pair_features

MAX_MENTIONS = 32  # of a line
Groups = list[list[int]]  # the lines that make up each step


class Reading(NamedTuple):
    """One encoder's token states for a procedure's lines."""

    states: Tensor
    token_lines: Tensor
    stems: Tensor  # for each token: a number for the word that it starts, if that may name a thing, or else 0


@dataclass(frozen=True)
class Names:
    """The names of the hand-written features in use, so that a stored model works when more are added."""

    cues: list[str]
    pairs: list[str]


class Outline(NamedTuple):
    """The inputs that need no encoder: the grouping of lines into steps, and the hand-written features."""

    groups: Groups
    cues: Tensor
    pairs: Tensor


def reading(texts: Sequence[str], tokens: Mapping[str, np.ndarray]) -> Reading:
    stems, (starts, ends) = np.zeros(len(tokens["text"]), np.int64), tokens["span"].T
    for number, text in enumerate(texts):
        rows = np.arange(*np.searchsorted(tokens["text"], [number, number + 1]))
        words = [(start, end, stem) for start, end in word_spans(text) for stem in things(text[start:end])]
        for start, end, stem in words[:MAX_MENTIONS]:
            stems[rows[(starts[rows] < end) & (ends[rows] > start)][:1]] = zlib.crc32(stem.encode()) + 1
    return Reading(*map(torch.from_numpy, (tokens["states"], tokens["text"], stems)))


def _tidy(text: str) -> str:
    """Normalise the text, since doubled spaces and combining accents would change RoBERTa's tokens."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read(
    procedure: Procedure, encoders: Mapping[TextEncoder, int], stored: bool = False
) -> dict[str, Reading]:
    """Encode the lines with each encoder. With `stored`, the token states are kept in the cache folder."""
    texts = tuple(_tidy(step.text) for step in procedure.steps)
    encode = stored_token_states if stored else token_states
    return {name: reading(texts, encode(texts, name, layers)) for name, layers in encoders.items()}


def each_line(procedure: Procedure) -> Groups:
    return [[line] for line in range(len(procedure.steps))]


def outline(lines: Sequence[Step], groups: Groups, names: Names, features: Features | None) -> Outline:
    """Compute the hand-written features of the grouped steps and of their pairs.

    With `features`, the pairs also hold the similarities of their images.
    """
    steps = [
        lines[group[0]].model_copy(
            update={
                "text": " ".join(lines[line].text for line in group),
                "images": [image for line in group for image in lines[line].images],
            }
        )
        for group in groups
    ]
    step_features, pair_features = step_and_pair_features(steps)
    cues = np.stack([step_features[name] for name in names.cues], 1, dtype=np.float32)
    pairs = np.zeros((len(steps), len(steps), len(names.pairs)), np.float32)
    pairs[np.triu_indices(len(steps), 1)] = np.stack([pair_features[name] for name in names.pairs], 1)
    if features is not None:
        similarities = image_similarities(steps, features)
        pairs = np.concatenate([pairs, similarities.clip(min=0), similarities[..., :1] != 0], -1)
    return Outline(groups, torch.from_numpy(cues).log1p(), torch.from_numpy(pairs).log1p())


def document(encoded: Reading, outlined: Outline) -> Document:
    step_of_line = encoded.token_lines.new_full([int(encoded.token_lines[-1]) + 1], -1)
    for step, group in enumerate(outlined.groups):
        step_of_line[group] = step
    steps = step_of_line[encoded.token_lines]
    states, steps, stems = (column[steps >= 0] for column in (encoded.states, steps, encoded.stems))
    mentions = stems.nonzero()[:, 0]
    return Document(states, steps, mentions, stems[mentions], outlined.cues, outlined.pairs)
