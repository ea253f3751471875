"""The inputs of the tracker's networks. Lines can be left out or merged without being encoded again."""

import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stepgraph.core.procedure import Procedure
from stepgraph.core.words import word_spans
from stepgraph.encoders.settings import TextEncoder
from stepgraph.encoders.table import Features
from stepgraph.encoders.text.states import stored_token_states
from stepgraph.encoders.text.tokens import token_states
from stepgraph.tasks.workflow.cues import things
from stepgraph.tasks.workflow.images import image_similarities
from stepgraph.tasks.workflow.methods.tracker.documents import Document
from stepgraph.tasks.workflow.methods.tracker.layout import Layout, layout
from stepgraph.tasks.workflow.pairs import step_and_pair_features

MAX_MENTIONS = 32  # of a line
MAX_HEADING = 200  # characters
# A heading is shared by many steps, so at full strength the networks would learn documents by heart.
TITLE_WEIGHT, SECTION_WEIGHT = 0.03, 0.1
Groups = list[list[int]]  # the lines that make up each step


class Reading(NamedTuple):
    """One encoder's token states for a procedure's lines."""

    states: Tensor
    token_lines: Tensor
    stems: Tensor  # for each token: a number for the word that it starts, if that may name a thing, or else 0
    headings: Tensor  # for each line: the title's vector, and then its section's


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
    layout: Layout


def mention_stems(texts: Sequence[str], tokens: Mapping[str, np.ndarray]) -> np.ndarray:
    stems, (starts, ends) = np.zeros(len(tokens["text"]), np.int64), tokens["span"].T
    for number, text in enumerate(texts):
        rows = np.arange(*np.searchsorted(tokens["text"], [number, number + 1]))
        words = [(start, end, stem) for start, end in word_spans(text) for stem in things(text[start:end])]
        for start, end, stem in words[:MAX_MENTIONS]:
            stems[rows[(starts[rows] < end) & (ends[rows] > start)][:1]] = zlib.crc32(stem.encode()) + 1
    return stems


def _tidy(text: str) -> str:
    """Normalise the text, since doubled spaces and combining accents would change RoBERTa's tokens."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _mean_states(tokens: Mapping[str, np.ndarray]) -> Tensor:
    texts = torch.from_numpy(tokens["states"]).float().split(np.bincount(tokens["text"]).tolist())
    return torch.layer_norm(torch.stack([states.mean(0) for states in texts]), texts[0].shape[1:])


def read(
    procedure: Procedure, encoders: Mapping[TextEncoder, int], stored: bool = False
) -> dict[str, Reading]:
    """Encode the lines and headings with each encoder. With `stored`, the token states are cached."""
    texts = tuple(_tidy(step.text) for step in procedure.steps)
    encode = stored_token_states if stored else token_states
    headings = [
        _tidy(text or "")[:MAX_HEADING] for text in (procedure.title, *(s.section for s in procedure.steps))
    ]
    distinct = tuple(filter(None, dict.fromkeys(headings)))
    readings: dict[str, Reading] = {}
    for name, layers in encoders.items():
        tokens = encode(texts, name, layers)
        vectors = {"": torch.zeros(tokens["states"].shape[1])}
        if distinct:
            vectors |= zip(distinct, _mean_states(encode(distinct, name, layers)), strict=True)
        title, *sections = (vectors[heading] for heading in headings)
        rows = [torch.cat([TITLE_WEIGHT * title, SECTION_WEIGHT * section]) for section in sections]
        columns = map(torch.from_numpy, (tokens["states"], tokens["text"], mention_stems(texts, tokens)))
        readings[name] = Reading._make([*columns, torch.stack(rows).half()])
    return readings


def each_line(procedure: Procedure) -> Groups:
    return [[line] for line in range(len(procedure.steps))]


def outline(procedure: Procedure, groups: Groups, names: Names, features: Features | None) -> Outline:
    """Compute the hand-written features of the grouped steps and of their pairs.

    With `features`, the pairs also hold the similarities of their images.
    """
    lines = procedure.steps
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
    return Outline(
        groups,
        torch.from_numpy(cues).log1p(),
        torch.from_numpy(pairs).log1p(),
        layout(steps, procedure.title),
    )


def document(encoded: Reading, outlined: Outline) -> Document:
    step_of_line = encoded.token_lines.new_full([int(encoded.token_lines[-1]) + 1], -1)
    for step, group in enumerate(outlined.groups):
        step_of_line[group] = step
    steps = step_of_line[encoded.token_lines]
    states, steps, stems = (column[steps >= 0] for column in (encoded.states, steps, encoded.stems))
    mentions, headings = (
        stems.nonzero()[:, 0],
        encoded.headings[[group[0] for group in outlined.groups]].float(),
    )
    return Document(
        states, steps, mentions, stems[mentions], outlined.cues, outlined.pairs, headings, *outlined.layout
    )
