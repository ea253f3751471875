"""A state for each word of each step, from frozen encoders, however long the step is."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stepgraph.core.procedure import Procedure, Step
from stepgraph.core.words import Span, content_words, stem, word_spans
from stepgraph.encoders.settings import TextEncoder
from stepgraph.encoders.text.network import MAX_TOKENS, token_states, tokenizer
from stepgraph.encoders.text.states import stored_token_states

PASSAGE = MAX_TOKENS - 8  # room for the framing tokens, and for a first word that splits differently
MARKS = 4


class Line(NamedTuple):
    step: Step
    words: list[Span]
    states: Tensor  # (words, the encoders' sizes + MARKS)


class Passage(NamedTuple):
    text: str
    starts: list[int]  # of its words


def _passage(text: str, words: list[Span]) -> Passage:
    """Return the words' text with single spaces and composed accents.

    Other spacing, or combining accents, would change RoBERTa's tokens.
    """
    normalised, starts, last = "", [], words[0][0]
    for start, end in words:
        normalised += " " * (start > last)
        starts.append(len(normalised))
        normalised, last = normalised + unicodedata.normalize("NFC", text[start:end]), end
    return Passage(normalised, starts)


def _word_of_token(passage: Passage, spans: np.ndarray) -> np.ndarray:
    return np.searchsorted(passage.starts, spans[:, 1]) - 1  # -1 for the framing tokens


def _passages(text: str, words: list[Span], encoder: str) -> Iterator[Passage]:
    """Yield runs of words that are short enough for the encoder."""
    whole = _passage(text, words)
    tokens = tokenizer(encoder)(whole.text, return_offsets_mapping=True, verbose=False)
    token_words = _word_of_token(whole, np.array(tokens["offset_mapping"]))
    first = total = 0
    for word, size in enumerate(np.bincount(token_words[token_words >= 0], minlength=len(words))):
        if total + size > PASSAGE and word > first:
            yield _passage(text, words[first:word])
            first, total = word, 0
        total += size
    yield _passage(text, words[first:])


def _word_states(passages: list[Passage], encoder: str, layers: int, stored: bool) -> Tensor:
    """Return the mean state of each word's tokens.

    A word with no tokens, such as a control character, gets zeros.
    """
    tokens = (stored_token_states if stored else token_states)(
        tuple(p.text for p in passages), encoder, layers
    )
    bounds = np.searchsorted(tokens["text"], np.arange(len(passages) + 1))
    means = []
    for passage, first, end in zip(passages, bounds[:-1], bounds[1:], strict=True):
        in_word = (
            _word_of_token(passage, tokens["span"][first:end]) == np.arange(len(passage.starts))[:, None]
        )
        weights = (in_word / in_word.sum(1, keepdims=True).clip(min=1)).astype(np.float32)
        means.append(torch.from_numpy(weights @ tokens["states"][first:end].astype(np.float32)))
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
    columns = []
    for encoder, layers in encoders.items():
        passages = [
            passage for n, words in lines.items() for passage in _passages(steps[n].text, words, encoder)
        ]
        columns.append(_word_states(passages, encoder, layers, stored).half())
    states = torch.cat([*columns, _marks(procedure, lines)], 1).split(
        [len(words) for words in lines.values()]
    )
    return {
        n: Line(steps[n], words, step_states)
        for (n, words), step_states in zip(lines.items(), states, strict=True)
    }
