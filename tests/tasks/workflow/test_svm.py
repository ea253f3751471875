"""The search for the SVMs' cost, and their pretraining on text."""

import numpy as np
import pytest
from workflows import DATA, FEATURES, illustrated, train

from stepgraph.training.data import TrainingData

FEW = [illustrated(procedure) for procedure in DATA.train[:3]]
PRETRAINED = TrainingData(FEW, [], pretraining=DATA.train)


def direction(weights):
    return weights / np.linalg.norm(weights)


@pytest.mark.parametrize("factors", [[1, 0.0001], [0.0001, 1]])
def test_the_cost_that_is_best_on_validation_is_kept_and_stored(factors):
    alone = {2 * factor: train("t1", DATA, cost=2 * factor) for factor in factors}
    scores = {cost: model.validation_f1(DATA, FEATURES) for cost, model in alone.items()}
    assert len(set(scores.values())) == 2
    searched, best = train("t1", DATA, cost=2, cost_factors=factors), alone[max(scores, key=scores.get)]
    assert searched.settings == best.settings
    assert searched.weights["weights"] == pytest.approx(best.weights["weights"])


def test_with_no_validation_the_first_cost_is_kept():
    assert train("t1", TrainingData(FEW, []), cost=1, cost_factors=[0.5, 2, 0.1]).settings.cost == 0.5


@pytest.mark.parametrize(("name", "image_weights"), [("t1", 0), ("m1", 3)])
def test_the_text_side_is_that_of_every_graph_and_the_images_are_learnt_from_the_few(name, image_weights):
    every_graph, model = train("t1", DATA), train(name, PRETRAINED)
    text, images = np.split(model.weights["weights"], [4])
    assert model.state.idf == every_graph.state.idf
    assert direction(text) == pytest.approx(direction(every_graph.weights["weights"]))
    assert np.count_nonzero(images) == image_weights
    from_few = train(name, TrainingData(FEW, [])).weights["weights"][:4]
    assert direction(text) != pytest.approx(direction(from_few), abs=0.01)


def test_pretraining_needs_no_image_features():
    data = TrainingData(DATA.train[:3], [], pretraining=list(map(illustrated, DATA.train)))
    trained = train("m1", data)
    again, _ = type(trained).train(data, {}, trained.settings)
    assert again.weights["weights"] == pytest.approx(trained.weights["weights"])


def test_i1_has_no_text_side_to_pretrain():
    with_it, without = (train("i1", data) for data in (PRETRAINED, TrainingData(FEW, [])))
    assert with_it.weights["weights"] == pytest.approx(without.weights["weights"])
