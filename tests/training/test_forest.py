import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

from stepgraph.training.forest import Forest


def test_the_forest_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2500, 6)).astype(np.float32)
    booster = GradientBoostingClassifier(n_estimators=20, random_state=0)
    booster.fit(rows[:300], rows[:300, 0] * rows[:300, 1] > 0.3)
    assert Forest.from_booster(booster).probabilities(rows) == pytest.approx(
        booster.predict_proba(rows)[:, 1]
    )
