"""A state for each word of each step, from frozen encoders, however long the step is."""

import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stepgraph.core.procedure import Procedure, Step
from stepgraph.core.words import Span, content_words, stem, word_spans
from stepgraph.encoders.settings import TextEncoder
from stepgraph.encoders.text.states import stored_token_states
from stepgraph.encoders.text.tokens import token_states

MARKS = 4


class Line(NamedTuple):
    step: Step
    words: list[Span]
    states: Tensor  # (words, the encoders' sizes + MARKS)


class Tidied(NamedTuple):
    text: str
    starts: list[int]  # of its words


def _tidied(text: str, words: list[Span]) -> Tidied:
    """Return the words' text with single spaces and composed accents.

    Other spacing, or combining accents, would change RoBERTa's tokens.
    """
    normalised, starts, last = "", [], words[0][0]
    for start, end in words:
        normalised += " " * (start > last)
        starts.append(len(normalised))
        normalised, last = normalised + unicodedata.normalize("NFC", text[start:end]), end
    return Tidied(normalised, starts)


def _word_states(lines: list[Tidied], encoder: str, layers: int, stored: bool) -> Tensor:
    """Return the mean state of each word's tokens.

    A word with no tokens, such as a control character, gets zeros.
    """
    tokens = (stored_token_states if stored else token_states)(
        tuple(line.text for line in lines), encoder, layers
    )
    bounds = np.searchsorted(tokens["text"], np.arange(len(lines) + 1))
    means = []
    for line, first, end in zip(lines, bounds[:-1], bounds[1:], strict=True):
        states = torch.from_numpy(tokens["states"][first:end]).float()
        # The words count from 1, and the tokens that frame a passage go to row 0.
        words = torch.from_numpy(np.searchsorted(line.starts, tokens["span"][first:end, 1]))
        zeros = states.new_zeros(len(line.starts) + 1, states.shape[1])
        sums, counts = zeros.index_add(0, words, states), words.bincount(minlength=len(zeros))
        means.append((sums / counts.clamp(min=1)[:, None])[1:])
    return torch.nn.functional.layer_norm(torch.cat(means), means[0].shape[1:])


def _marks(procedure: Procedure, lines: Mapping[int, list[Span]]) -> Tensor:
    """Flag whether each word is in the ingredient list, the title, an earlier step and a later step."""

    def stems(*texts: str) -> set[str]:
        return {stem(word) for text in texts for word in content_words(text)}

    ingredient_stems, title_stems = (
        stems(*procedure.ingredients, *procedure.things_needed),
        stems(procedure.title or ""),
    )
    words = [
        (number, min(stems(procedure.steps[number].text[a:b]), default=None))
        for number, spans in lines.items()
        for a, b in spans
    ]
    first, last = {w: number for number, w in reversed(words)}, {w: number for number, w in words}
    return torch.tensor(
        [
            [w in ingredient_stems, w in title_stems, bool(w) and first[w] < n, bool(w) and last[w] > n]
            for n, w in words
        ]
    )


def read(procedure: Procedure, encoders: Mapping[TextEncoder, int], stored: bool = False) -> dict[int, Line]:
    """Return the encoded steps by step number, leaving out those with no words.

    With `stored`, the encoders' token states are cached.
    """
    steps = procedure.steps
    if not (lines := {n: words for n, step in enumerate(steps) if (words := word_spans(step.text))}):
        return {}
    tidied = [_tidied(steps[n].text, words) for n, words in lines.items()]
    columns = [_word_states(tidied, encoder, layers, stored).half() for encoder, layers in encoders.items()]
    states = torch.cat([*columns, _marks(procedure, lines)], 1).split(
        [len(words) for words in lines.values()]
    )
    return {
        n: Line(steps[n], words, step_states)
        for (n, words), step_states in zip(lines.items(), states, strict=True)
    }
