import numpy as np
import pytest
from helpers import HOWTOS, document, graph, params
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier

from stepgraph.errors import StepgraphError
from stepgraph.features.extract import ImageFeatures
from stepgraph.graph import reduce
from stepgraph.learning.data import TrainingData, training_data
from stepgraph.learning.forest import Forest
from stepgraph.procedure import Origins, Step
from stepgraph.starter.howto import read_howtos
from stepgraph.storage.models import write_model
from stepgraph.workflow.base import decode, has_edge_labels, targets
from stepgraph.workflow.metrics import reduced_edges
from stepgraph.workflow.models import MODELS
from stepgraph.workflow.pairs import pair_features
from stepgraph.workflow.settings import SETTINGS, DecodedSettings

QUICK = {"chain": {}, "trees": {"trees": 100, "learning_rate": 0.1}, "m3": {"epochs": 1}}
STARTER = [
    document(*(Step(text=line.text, after=line.after) for line in h.lines), id=h.slug, split=h.header.split)
    for h in read_howtos(HOWTOS)
    if h.header.split
]
DATA = training_data(STARTER, has_edge_labels, "workflow")


def train(name, data=DATA, **changes):
    return MODELS[name].train(
        data, {}, params(SETTINGS[name], "train_workflow", name, **QUICK[name] | changes)
    )[0]


@pytest.fixture(scope="module")
def models():
    assert MODELS.classes.keys() == SETTINGS.keys()
    return {name: train(name) for name in SETTINGS}


def test_the_forest_agrees_with_scikit_learn():
    chance = np.random.default_rng(0)
    rows = chance.normal(size=(2500, 6)).astype(np.float32)
    booster = GradientBoostingClassifier(n_estimators=20, random_state=0)
    booster.fit(rows[:300], rows[:300, 0] * rows[:300, 1] > 0.3)
    assert Forest.from_booster(booster).probabilities(rows) == pytest.approx(
        booster.predict_proba(rows)[:, 1]
    )


def test_decoding_adds_each_steps_likeliest_consumer_and_reduces():
    chances = np.array([[0, 0.1, 0.3, 0.2], [0, 0, 0.9, 0.8], [0, 0, 0, 0.6], [1, 1, 1, 1]])
    plain, fed = (DecodedSettings(seed=0, threshold=0.5, consumer_threshold=bar) for bar in (1, 0.05))
    assert decode(chances, plain) == {(1, 2): 0.9, (2, 3): 0.6}
    assert decode(chances, fed) == {(0, 2): 0.3, (1, 2): 0.9, (2, 3): 0.6}


def test_an_unlabelled_step_is_no_example_of_a_missing_edge():
    edges, known = targets(graph([], None, [0]))
    assert (np.argwhere(edges).tolist(), np.argwhere(known).tolist()) == ([[0, 2]], [[0, 2], [1, 2]])


def test_a_word_is_handed_over_from_where_it_was_last_seen():
    columns = pair_features(
        document("Peel the carrots.", "Dice a carrot.", "Rinse rice.", "Add the carrots.").steps
    )
    assert columns["handed_foods"].tolist() == [1, 0, 0, 0, 1, 0]  # pairs 01, 02, 03, 12, 13, 23


def test_spacing_and_the_spelling_of_accents_change_no_feature():
    clean = pair_features(document("Purée the pâté.", "Sauté the pâté in a pan.").steps)
    typed = pair_features(
        document(" Pure\u0301e the pâté.", "Saute\u0301 the pa\u0302te\u0301 in\xa0a  pan.").steps
    )
    assert all(np.array_equal(clean[name], typed[name]) for name in clean)


def test_trees_learn_that_baking_waits_for_the_oven(models):
    recipe = document(
        "Preheat the oven to 200C.",
        "In a bowl, mix the flour, butter and sugar.",
        "Stir in the milk to make a soft dough.",
        "Bake in the oven for 12 minutes.",
    )
    assert [step.after for step in models["trees"].predict(recipe, {}).steps] == [[], [], [1], [0, 2]]


def test_m3_can_fit_its_training_data():
    data = TrainingData(DATA.train[:2], DATA.train[:2])
    assert train("m3", data, epochs=60, dropout=0).validation_f1(data, {}) > 95


def test_m3_looks_at_images(models):
    plain = document("Cut.", "Fry.")
    shown = document("Cut.", Step(text="Fry.", images=["a"]))
    vector = np.random.default_rng(0).random(2048, np.float32)
    features = {"a": ImageFeatures(vector, *[np.zeros(0)] * 3)}
    assert models["m3"].edges(plain, {}) != models["m3"].edges(shown, features)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_saved_model_predicts_the_same_and_sees_no_label(models, name, tmp_path):
    write_model(models[name].save(), tmp_path)
    gold = DATA.validation[0]
    assert MODELS.load(tmp_path).predict(gold.without_labels(), {}) == models[name].predict(gold, {})


@given(
    st.lists(st.text(max_size=15) | st.sampled_from(["Bake it.", "Meanwhile, chop."]), min_size=1, max_size=6)
)
def test_any_text_gives_a_reduced_graph_that_points_forward(models, texts):
    for model in models.values():
        edges = model.edges(document(*texts), {})
        assert edges.keys() == reduce(edges) and all(0 <= i < j < len(texts) for i, j in edges)


def test_a_long_document_works(models):
    long = document(*[step.text for procedure in STARTER for step in procedure.steps][:150])
    assert len(reduced_edges(models["trees"].predict(long, {}))) > 100


def test_training_takes_neither_test_documents_nor_predictions():
    documents = [graph([], split="test"), graph([], split="train", origins=Origins(after="predicted"))]
    with pytest.raises(StepgraphError, match="no document in the training split"):
        training_data(documents, has_edge_labels, "workflow")
