"""What has happened to each entity before its step. One that went in long ago can seldom be seen."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

HISTORY_SIZE = 10


def histories(steps: Sequence[Sequence[str]]) -> Iterator[Tensor]:
    """Yield a row of features for each name of each step. Forms of one word must have the same name."""
    last_step = {name: number for number, names in enumerate(steps) for name in names}
    mentions = Counter[str]()  # the earlier steps that have each name
    known_then: dict[str, int] = {}  # how many names had appeared by the end of each name's first step
    for number, names in enumerate(steps):
        previous, new = set(steps[number - 1] if number else ()), set(names) - mentions.keys()
        rows = [
            [
                name in mentions,
                math.log1p(mentions[name]),
                math.log1p(len(mentions) - known_then.get(name, len(mentions))) / 2,  # things added since
                math.log1p(len(mentions)) / 2 * (name in new),  # the things that a new one joins
                number == 0,
                name in previous,
                last_step[name] > number,
                math.log(len(set(names))),
                math.log1p(len(new)),
                place / len(names),
            ]
            for place, name in enumerate(names)
        ]
        yield torch.tensor(rows).reshape(-1, HISTORY_SIZE)
        mentions.update(set(names))
        known_then |= dict.fromkeys(new, len(mentions))
