import numpy as np
import pytest

from stepgraph.evaluation.reliability import reliability
from stepgraph.training.calibration import Calibration


def test_calibration_mends_scores_that_are_too_sure():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=4000)
    right, scores = rng.random(4000) < 1 / (1 + np.exp(-logits)), 1 / (1 + np.exp(-3 * logits))

    def worst_gap(values):
        return max(
            abs(b["mean_score"] - b["right"])
            for b in reliability(zip(values, right, strict=True))
            if b["answers"] > 99
        )

    assert worst_gap(scores) > 15 and worst_gap(map(Calibration.fit(scores, right), scores)) < 3
    assert Calibration.fit([0.9] * 30, [True] * 30)(0.9) == pytest.approx(0.9) and reliability([]) == []
