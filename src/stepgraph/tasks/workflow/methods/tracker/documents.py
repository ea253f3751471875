"""A document as the tracker's network takes it, and how several are put into one batch."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from stepgraph.compute.tensors import moved


class Document(NamedTuple):
    states: Tensor  # (tokens, encoder size)
    token_steps: Tensor  # (tokens,)
    mentions: Tensor  # (mentions,): the first token of each word that may name a thing
    stems: Tensor  # (mentions,): equal for forms of one word
    cues: Tensor  # (steps, cues)
    pairs: Tensor  # (steps, steps, features)
    headings: Tensor  # (steps, 2 * encoder size): the title's vector, and the section's
    step_layout: Tensor  # (steps, features)
    pair_layout: Tensor  # (steps, steps, features)


class Shape(NamedTuple):
    size: int
    states: int
    cues: int
    pairs: int
    links: list[int]  # the columns of the pairs that count what one step takes from another
    layout: tuple[int, int]  # the features of a step and of a pair


def document_indices(lengths: Sequence[int], device: torch.device) -> Tensor:
    """Return the number of the document that each row belongs to."""
    return moved(torch.repeat_interleave(torch.tensor(lengths)), device)


def offset_indices(indices: Sequence[Tensor], lengths: Sequence[int]) -> Tensor:
    """Turn indices into each document's rows into indices into the rows of all the documents."""
    starts = accumulate(lengths, initial=0)
    return torch.cat([index + start for index, start in zip(indices, starts, strict=False)])


def pad_squares(squares: Sequence[Tensor]) -> Tensor:
    """Pad and stack tensors whose first two dimensions are equal."""
    padded = squares[0].new_zeros(len(squares), *max(square.shape for square in squares))
    for row, square in zip(padded, squares, strict=True):
        row[: len(square), : len(square)] = square
    return padded
