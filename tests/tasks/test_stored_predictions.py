"""`predict` computes only the documents that are new to its models."""

import shutil

import pytest
from helpers import document, picture

from stepgraph.core.procedure import Step
from stepgraph.encoders import cache
from stepgraph.encoders.describer import write_features
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.table import read_features
from stepgraph.storage.models import write_choice
from stepgraph.tasks.predictor import Predictor
from stepgraph.tasks.stored_predictions import StoredPredictor

pytestmark = pytest.mark.slow


@pytest.fixture
def models(starter, tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(starter / "models/starter", tmp_path / "models")


def pages(folder, fetched="2027-01-03", last="Serve it.", scene="pot=pot silver"):
    folder.mkdir(exist_ok=True)
    picture(folder / "a.png", scene)
    shown = Step(text="Warm the soup in a pot.", images=[str(folder / "a.png")])
    return [
        document(shown, "Stir it.", id="soup", fetched=fetched, rating=[4.5, "✓"]),
        document("Toast the bread.", last, id="toast", fetched=fetched),
    ]


def predict(models, documents, folder, code=()):
    """Return the predictions, and how many of them had to be computed."""
    write_features(documents, table := folder / "shard-0.parquet", FeatureSettings(), BackEnds())
    before = cache.computed["predictions"]
    predicted = StoredPredictor.of(models, code, BackEnds()).predict(documents, table)
    return predicted, cache.computed["predictions"] - before


def test_a_stored_prediction_is_the_model_s_own_on_another_day_and_in_another_checkout(models, tmp_path):
    assert predict(models, pages(tmp_path / "a"), tmp_path / "a")[1] == 2
    documents = pages(folder := tmp_path / "b", fetched="2027-01-10")
    predicted, computed = predict(models, documents, folder)
    predictor, features = Predictor(models), read_features(documents, [folder / "shard-0.parquet"])
    assert computed == 0 and predicted == [predictor.predict(p, features=features) for p in documents]


def test_a_change_to_a_text_a_photo_the_code_or_the_model_is_predicted_again(models, tmp_path):
    assert predict(models, pages(tmp_path), tmp_path)[1] == 2
    assert predict(models, pages(tmp_path, last="Butter it."), tmp_path)[1] == 1
    assert predict(models, documents := pages(tmp_path, scene="pot=pot black"), tmp_path)[1] == 1
    assert predict(models, documents, tmp_path, code=[__file__])[1] == 2
    was_trees = "trees" in (models / "workflow.json").read_text()
    write_choice(models, "workflow", "tracker" if was_trees else "trees")
    assert predict(models, documents, tmp_path)[1] == 2
