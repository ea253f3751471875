"""The weights that a user may bring: GloVe's vectors, and a tuned ResNet-50."""

import numpy as np
import pytest
import torch
from helpers import assert_one_error, cli, document, picture
from ruamel.yaml import YAML
from stepgraph.encoders.extract import image_features, image_vector
from stepgraph.tasks.workflow.models import MODELS
from workflows import DATA, train

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.encoders.resnet.network import ResNet
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.storage.models import write_model
from stepgraph.storage.pinned import PinnedFile
from stepgraph.training import glove
from stepgraph.training.data import TrainingData
from stepgraph.training.tune_resnet import read_categories

VECTORS = "the 0.5 1 -2\n. . . 1 1 1\ncafé 3 2 1e-1\nleek 7 8 9\n"


@pytest.mark.parametrize(
    "text", [VECTORS, "\ufeff" + VECTORS.replace("\n", " \r\n") + "\r\n", VECTORS.strip()]
)
def test_glove_keeps_the_commonest_words_and_those_wanted(tmp_path, monkeypatch, text):
    monkeypatch.setattr(glove, "COMMONEST", 2)
    (tmp_path / "v.txt").write_bytes(text.encode())
    words, vectors = glove.read_glove(tmp_path / "v.txt", {"café"})
    assert words == ["", "the", ". . .", "café"]
    assert vectors == pytest.approx(np.array([[0, 0, 0], [0.5, 1, -2], [1, 1, 1], [3, 2, 0.1]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no word vectors"),
        (b"400000 50\n", ":1: .* no header"),
        (b"a 1 2\nb 1\n", ":2: expected a word and 2 numbers"),
        (b"a 1 nan\n", ":1: expected a word and 2 numbers"),
        (b"PK\x03\x04\xff", "not UTF-8"),
    ],
)
def test_a_bad_glove_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(StepgraphError, match=rf"v\.txt.*{cause}"):
        glove.read_glove(tmp_path / "v.txt", set())


def test_a_model_trained_on_glove_no_longer_needs_the_file(tmp_path):
    (path := tmp_path / "v.txt").write_text(VECTORS)
    data = TrainingData(DATA.train[:2], [])
    with pytest.raises(StepgraphError, match=f"sha256: {file_digest(path)}"):
        train("t3", data, glove={"path": str(path)})
    model = train("t3", data, glove={"path": str(path), "sha256": file_digest(path)}, threshold=0)
    write_model(model.save(), tmp_path)
    path.unlink()
    known, unknown, other = (
        MODELS.load(tmp_path).edges(document("", word), {}) for word in ("Leek", "rice", "oats")
    )
    assert model.edges(document("", "leek"), {}) == known != unknown == other


def test_a_tuned_resnet_gives_the_image_vectors(tmp_path):
    for name, scene in {"soup": "pot=pot silver", "fruit": "apple=round red"}.items():
        (folder := tmp_path / "food" / name).mkdir(parents=True)
        (folder / "._0.png").write_text("a Mac's notes")
        for shot in range(3):
            picture(folder / f"{shot}.PNG", scene, shot)
    quick = ["--epochs", 4, "--learning-rate", 0.001]  # four images make only one update an epoch
    result = cli("tune-resnet", "food", "--out", tmp_path / "tuned.safetensors", *quick, cwd=tmp_path)
    assert result.returncode == 0 and "validation F1 100.0" in result.stderr, result.stderr
    settings, image = FeatureSettings(**YAML(typ="safe").load(result.stdout)), folder / "0.PNG"
    assert not np.allclose(image_features(image, settings).image_vector, image_vector(image), atol=0.01)
    assert_one_error(
        cli("tune-resnet", folder, "--out", "a.safetensors", cwd=tmp_path), "two or more categories"
    )


def test_a_category_needs_two_images(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with pytest.raises(StepgraphError, match="a: needs two or more images"):
        read_categories(tmp_path)


def test_a_torch_checkpoint_loads_and_anything_else_is_refused(tmp_path):
    picture(image := tmp_path / "a.png")

    def vector(name):
        return image_vector(image, PinnedFile(path=str(tmp_path / name), sha256=file_digest(tmp_path / name)))

    torch.save(ResNet().network.state_dict() | {"fc.weight": torch.zeros(5, 2048)}, tmp_path / "good.pth")
    assert np.array_equal(vector("good.pth"), image_vector(image))
    torch.save({"conv1.weight": torch.zeros(1)}, tmp_path / "other.pth")
    for name in ("text.pth", "text.safetensors"):
        (tmp_path / name).write_text("<html>")
    for name in ("other.pth", "text.pth", "text.safetensors"):
        with pytest.raises(StepgraphError, match=f"{name}: not a state dict"):
            vector(name)
