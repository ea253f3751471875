"""VinVL and GLIP against their makers' code.

The expected values were measured from that code, on `helpers.strip` with our seeded weights.
"""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import strip
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from stand_in_gpu import stand_in_gpu
from torchvision.ops import FrozenBatchNorm2d, nms

from stepgraph.compute.devices import device
from stepgraph.compute.tensors import moved
from stepgraph.core.files import digest
from stepgraph.encoders.back_ends.glip import fusion
from stepgraph.encoders.back_ends.glip.detector import Glip
from stepgraph.encoders.back_ends.pixels import resized
from stepgraph.encoders.back_ends.vinvl.detector import CLASS_OVERLAP, VinVl, beaten, select
from stepgraph.storage.images import open_image

PIXELS = np.array([640, 90, 640, 90])
VINVL_BOXES = {
    0: [594.63, 80.43, 622.65, 89.36],
    1: [197.94, 19.72, 225.61, 33.39],
    50: [459.62, 26.23, 491.23, 89.36],
    99: [511.01, 30.58, 542.35, 45.05],
}
VINVL_FEATURES = [0.15914, 0.77535, 0.32719, 0.19797, 1.0665, 0]  # These are every 400th feature of box 1.

NAMES = ["frying pan", "jalapeños", "bowl"]
TEXT = "frying pan. jalapeños. bowl. "
GLIP_WORD = [0.48178, -0.74785, -0.63728, 0.63975, -1.65926]  # These are every 160th value of word piece 5.
GLIP_MAPS = {  # For each size of map, these are every 100th channel in the middle of the last row.
    (24, 168): [0.02537, -0.02401, 0.63178],
    (12, 84): [0.03611, 0.01136, 0.08645],
    (6, 42): [0.00451, 0.02696, 0.10605],
    (3, 21): [0.02425, 0.1847, -0.01457],
    (2, 11): [0.03501, 0.36541, -0.02702],
}
# This box covers whole cells of the finest map.
GLIP_BOX = np.array([[128, 32, 384, 96]]) / [1329, 187, 1329, 187]
GLIP_REGION = [0.10484, 0.20525, 0.10927]  # These are the means of every 100th channel in those cells.


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return open_image(strip(tmp_path_factory.mktemp("parity") / "strip.png"))


@pytest.fixture(scope="module")
def seeded():
    return SimpleNamespace(vinvl=VinVl(None, device()), glip=Glip(None, device()))


def close(values):
    return pytest.approx(values, abs=0.001)


def vinvl_agrees(vinvl, image):
    box = np.array([VINVL_BOXES[1]]) / PIXELS
    return vinvl.describe(image, box)["features"][0, ::400] == close(VINVL_FEATURES)


def glip_agrees(glip, image):
    found = glip.describe(image, GLIP_BOX, TEXT)
    return found["words"][5, ::160] == close(GLIP_WORD) and found["features"][0, ::100] == close(GLIP_REGION)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "expected"), [("vinvl", 783, "9a6c7f1893b8cb6d"), ("glip", 738, "f1b2bdc05ce84235")]
)
def test_the_tensors_have_the_references_names_and_shapes(seeded, name, count, expected):
    shapes = {key: list(tensor.shape) for key, tensor in getattr(seeded, name).network.state_dict().items()}
    assert (len(shapes), digest(json.dumps(shapes, sort_keys=True))[:16]) == (count, expected)


@pytest.mark.slow
def test_vinvl_finds_the_references_regions(seeded, image):
    found, ranks = seeded.vinvl.regions(image), list(VINVL_BOXES)
    assert found["features"].shape == (100, 2048)
    assert found["boxes"][ranks] * PIXELS == pytest.approx(np.array([*VINVL_BOXES.values()]), abs=0.02)
    assert found["scores"][ranks] == close([0.98786, 0.98036, 0.56359, 0.27575])
    assert found["classes"][ranks].tolist() == [119, 119, 119, 1585]
    assert found["features"][1, ::400] == close(VINVL_FEATURES)
    assert vinvl_agrees(seeded.vinvl, image)


@pytest.mark.slow
def test_glip_gives_the_references_words_maps_and_box(seeded, image):
    maps = []
    last = seeded.glip.network.head.dyhead_tower[-1]
    with last.register_forward_hook(lambda _, __, levels: maps.extend(levels)):
        found = seeded.glip.regions(image, NAMES, 1)
    middles = {tuple(level.shape[2:]): level[0, ::100, -1, level.shape[3] // 2].numpy() for level in maps}
    assert middles == {size: close(values) for size, values in GLIP_MAPS.items()}
    assert found["boxes"][0] * PIXELS == pytest.approx([349.12, 23.91, 413.57, 88.9], abs=0.02)
    assert (found["scores"], NAMES[found["classes"][0]]) == (close([0.5638]), "bowl")
    assert glip_agrees(seeded.glip, image)


@pytest.mark.slow
def test_the_wrong_channel_order_would_be_noticed(seeded, image):
    swapped = Image.merge("RGB", image.split()[::-1])
    assert not vinvl_agrees(seeded.vinvl, swapped)
    assert not glip_agrees(seeded.glip, swapped)


@pytest.mark.slow
def test_an_epsilon_in_vinvls_norms_would_be_noticed(seeded, image, monkeypatch):
    for module in seeded.vinvl.network.modules():
        if isinstance(module, FrozenBatchNorm2d):
            monkeypatch.setattr(module, "eps", 1e-5)
    assert not vinvl_agrees(seeded.vinvl, image)


@pytest.mark.slow
def test_cropping_glips_offsets_would_be_noticed(seeded, image, monkeypatch):
    def cropped(controls, level):
        return controls[..., : level.shape[2], : level.shape[3]]

    monkeypatch.setattr(fusion, "as_the_kernel_reads", cropped)
    assert not glip_agrees(seeded.glip, image)


def test_a_beaten_box_takes_its_next_class_and_never_the_background():
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 0, 11, 10], [2, 0, 12, 10], [50, 50, 60, 60]])
    probabilities = torch.tensor([[0.1, 0.8, 0.1], [0.1, 0.6, 0.3], [0.5, 0.3, 0.2], [0.97, 0.02, 0.01]])
    kept, scores, classes = select(boxes, probabilities)
    assert (kept.tolist(), classes.tolist(), scores.numpy()) == (
        [0, 1, 3],
        [1, 2, 1],
        close([0.8, 0.3, 0.02]),
    )


@given(st.integers(1, 40), st.integers(0, 2**32))
def test_each_class_keeps_the_boxes_that_torchvisions_suppression_keeps(count, seed):
    # Small whole numbers give tied scores, empty boxes, and overlaps that are exactly at the threshold.
    rng = torch.Generator().manual_seed(seed)
    corners, sides = torch.randint(6, (2, count, 2), generator=rng).float()
    boxes = torch.cat([corners, corners + 2 * sides - 1], 1)
    probabilities = torch.randint(8, (count, 5), generator=rng) / 8
    for scores, dropped in zip(probabilities.T, beaten(boxes, probabilities).T, strict=True):
        assert (~dropped).nonzero()[:, 0].tolist() == sorted(nms(boxes, scores, CLASS_OVERLAP).tolist())


def test_choosing_among_all_the_classes_waits_for_a_gpu_only_to_count_the_boxes():
    torch.manual_seed(0)
    boxes, probabilities = torch.rand(20, 2, 2).cumsum(1).flatten(1), torch.rand(20, 1595)
    with stand_in_gpu() as stand_in:
        select(*moved((boxes, probabilities), "cuda"))
    assert stand_in.waits == {"__int__": 2}


@pytest.mark.parametrize(
    ("size", "sides", "expected"),
    [
        ((1280, 960), (600, 1000), (800, 600)),
        ((1836, 3264), (600, 1000), (562, 999)),
        ((640, 90), (600, 1000), (1002, 141)),
        ((1280, 960), (800, 1333), (1066, 800)),
        ((1920, 952), (800, 1333), (1333, 661)),
    ],
)
def test_images_take_the_references_size(size, sides, expected):
    assert resized(size, *sides) == expected


@given(st.integers(1, 60_000), st.integers(1, 60_000))
def test_no_shape_vanishes_or_grows_without_bound(width, height):
    short, long = sorted(resized((width, height), 600, 1000))
    assert 1 <= short <= 600 <= long <= 2000
