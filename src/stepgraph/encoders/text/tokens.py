"""The frozen text encoders' state for each token of a text, however long the text is."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer

from stepgraph.compute.devices import device, has_bfloat16
from stepgraph.encoders.pretrained import TEXT_ENCODERS
from stepgraph.encoders.text.frozen import FrozenEncoder

PASSAGE = 254  # tokens, besides the two that frame it
BATCH = 1024  # tokens, roughly; it bounds the memory that a long document takes


class Passage(NamedTuple):
    text: int  # the index of the text that it is a part of
    tokens: list[int]
    spans: list[tuple[int, int]]


@cache
def _tokenizer(name: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(TEXT_ENCODERS[name].folder() / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


@cache
def _encoder(name: str, layers: int, device_name: str) -> FrozenEncoder:
    dtype = torch.bfloat16 if has_bfloat16() else torch.float32
    return FrozenEncoder(TEXT_ENCODERS[name].folder(), layers, device_name, dtype)


def _passages(texts: Sequence[str], name: str) -> Iterator[Passage]:
    """Cut each text into passages of equal length, so that none is too short to be understood."""
    for number, text in enumerate(texts):
        encoding = _tokenizer(name).encode(text)
        (first, *tokens, last), spans = encoding.ids, encoding.offsets[1:-1]
        count = max(1, -(-len(tokens) // PASSAGE))
        for part in range(count):
            rows = slice(len(tokens) * part // count, len(tokens) * (part + 1) // count)
            yield Passage(number, [first, *tokens[rows], last], [(0, 0), *spans[rows], (0, 0)])


def _batches(passages: Sequence[Passage]) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    for passage in passages:
        if sum(map(len, batch)) >= BATCH:
            yield batch
            batch = []
        batch.append(passage.tokens)
    yield batch


@lru_cache(maxsize=8)  # Several models may read one document in turn.
def token_states(texts: tuple[str, ...], name: str, layers: int) -> dict[str, np.ndarray]:
    """Encode each text separately, and return a row for each token.

    The columns are the token's `states`, the index of its `text`, and its `span` in that text.
    """
    passages, encoder = list(_passages(texts, name)), _encoder(name, layers, device())
    return {
        "states": torch.cat([encoder(batch).half().cpu() for batch in _batches(passages)]).numpy(),
        "text": np.array([passage.text for passage in passages for _ in passage.tokens]),
        "span": np.array([span for passage in passages for span in passage.spans]),
    }
