"""Tuning ResNet-50, and loading the weights that a user brings for it."""

import threading
from unittest.mock import patch

import numpy as np
import pytest
import torch
from describing import image_features
from helpers import assert_one_error, cli, picture, strip
from ruamel.yaml import YAML
from torchvision import transforms

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.encoders.resnet.network import PREPARE, ResNet
from stepgraph.encoders.resnet.vectors import image_vectors
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.storage.images import open_image
from stepgraph.storage.pinned import PinnedFile
from stepgraph.training.tune_resnet import augmented, plain, read_categories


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


@pytest.fixture
def batches(tmp_path):
    picture(tmp_path / "a.png")
    examples = [(tmp_path / "a.png", 0), (strip(tmp_path / "b.png"), 1)]
    return [examples * 2, examples[:1], examples * 2]


@pytest.mark.parametrize("load", [plain, augmented])
def test_the_next_batch_is_decoded_by_other_threads_while_one_is_in_use(load, batches):
    threads, decoded = [], threading.Semaphore(0)

    def opened(path):
        threads.append(threading.current_thread())
        decoded.release()
        return open_image(path)

    with patch("stepgraph.training.tune_resnet.open_image", opened):
        loaded = load(batches)
        next(loaded)
        assert all(decoded.acquire(timeout=60) for _ in batches[0] + batches[1])
        assert [len(labels) for _, labels in loaded] == [1, 4]
    assert len(threads) == 9 and threading.current_thread() not in threads


def test_threads_give_the_crops_and_flips_of_torchvision_in_one_thread(batches):
    serial = transforms.Compose(
        [open_image, transforms.RandomResizedCrop(224, (0.5, 1)), transforms.RandomHorizontalFlip(), PREPARE]
    )
    torch.manual_seed(0)
    expected = [torch.stack([serial(path) for path, _ in batch]) for batch in batches]
    torch.manual_seed(0)
    pixels, labels = zip(*augmented(batches), strict=True)
    assert all(map(torch.equal, pixels, expected)) and torch.cat(labels).tolist() == [
        0,
        1,
        0,
        1,
        0,
        0,
        1,
        0,
        1,
    ]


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
