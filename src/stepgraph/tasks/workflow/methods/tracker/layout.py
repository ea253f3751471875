"""Where each step stands among a document's sections and paragraphs."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from stepgraph.core.procedure import Step

_ALTERNATIVES = re.compile(
    r"\b(\d|two|three|four|five) (\w+ )?(ways|methods)\b|"
    r"\b(method|option)\b|\b(alternativ|variation)|^using\b",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    steps: Tensor  # (steps, features)
    pairs: Tensor  # (steps, steps, features)


def _runs(breaks: Iterable[bool]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the number of each step's run, and whether the step opens it and closes it."""
    opens = torch.tensor([True, *breaks])
    return opens.cumsum(0), opens, opens.roll(-1)


def layout(steps: Sequence[Step], title: str | None) -> Layout:
    sections, opens, closes = _runs(a.section != b.section for a, b in pairwise(steps))
    paragraphs, *paragraph_ends = _runs(
        a.split_from is None or a.split_from != b.split_from for a, b in pairwise(steps)
    )
    places, gaps = torch.arange(len(steps)), (sections - sections[:, None]).clamp(min=0)
    step_columns = [
        *(torch.tensor([bool(step.section) for step in steps]), opens, closes, *paragraph_ends),
        *(sections == sections[0], sections == sections[-1], sections.bincount()[sections].log() / 2),
        *(places == 0, places == len(steps) - 1, places / max(len(steps) - 1, 1)),
        torch.full([len(steps)], bool(_ALTERNATIVES.search(title or ""))),
        torch.tensor([bool(_ALTERNATIVES.search(step.section or "")) for step in steps]),
    ]
    pair_columns = [
        *(gaps == 0, gaps == 1, gaps.log1p(), paragraphs == paragraphs[:, None]),
        *((gaps > 0) & closes[:, None], (gaps > 0) & opens),
    ]
    return Layout(torch.stack(step_columns, -1), torch.stack(pair_columns, -1))
