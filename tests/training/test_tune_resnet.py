"""Tuning ResNet-50, and loading the weights that a user brings for it."""

import numpy as np
import pytest
import torch
from describing import image_features
from helpers import assert_one_error, cli, picture
from ruamel.yaml import YAML

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.encoders.resnet.network import ResNet
from stepgraph.encoders.resnet.vectors import image_vectors
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.storage.pinned import PinnedFile
from stepgraph.training.tune_resnet import read_categories


def image_vector(image, weights=None):
    return next(image_vectors([image], FeatureSettings(precision="float32", resnet=weights)))


@pytest.mark.slow
def test_a_tuned_resnet_gives_the_image_vectors(tmp_path):
    for name, scene in {"soup": "pot=pot silver", "fruit": "apple=round red"}.items():
        (folder := tmp_path / "food" / name).mkdir(parents=True)
        (folder / "._0.png").write_text("a Mac's notes")
        for shot in range(3):
            picture(folder / f"{shot}.PNG", scene, shot)
    quick = ["--epochs", 4, "--learning-rate", 0.001]  # Four images make only one update in each epoch.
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
