"""Whether scores are calibrated: of the answers that score about 0.8, about 80% should be right."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

BOUNDS = (0, 0.5, 0.7, 0.9, 0.97, 1)


def reliability(outcomes: Iterable[tuple[float, bool]]) -> list[dict[str, str | int | float]]:
    """Return a row for each band of scores that holds any, in per cent."""
    scores, correct = np.array(list(outcomes), float).reshape(-1, 2).T
    bands = np.digitize(scores, BOUNDS[1:-1])
    return [
        {
            "band": f"{100 * low:.0f}-{100 * high:.0f}",
            "answers": int(in_band.sum()),
            "mean_score": round(100 * float(scores[in_band].mean()), 1),
            "right": round(100 * float(correct[in_band].mean()), 1),
        }
        for band, (low, high) in enumerate(pairwise(BOUNDS))
        if (in_band := bands == band).any()
    ]
