"""The cache changes only the time that a run takes."""

from collections import Counter

import numpy as np
import pytest
from describing import image_features
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.encoders import cache
from stepgraph.encoders.back_ends.owlvit.back_end import OwlVitBackEnd
from stepgraph.encoders.resnet.vectors import image_vectors
from stepgraph.encoders.settings import BackEnds, FeatureSettings


@given(st.integers(0, 10_000), st.integers(0, 7))
def test_any_flipped_bit_in_the_cache_is_noticed(place, bit):
    arrays = {"boxes": np.arange(8, dtype=np.float32).reshape(2, 4), "scores": np.ones(2, np.float16)}
    store = cache.Cache("resnet")
    store.get("a recipe", lambda: arrays)
    content = bytearray((entry := store._entry("a recipe")).read_bytes())
    content[place % len(content)] ^= 1 << bit
    entry.write_bytes(content)
    again = store.get("a recipe", lambda: arrays)
    assert again.keys() == arrays.keys() and all(np.array_equal(again[k], arrays[k]) for k in arrays)


def test_the_patch_cache_stays_under_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path))
    monkeypatch.setitem(cache.limits, "patches", 20_000)
    monkeypatch.setattr(cache, "computed", Counter())
    monkeypatch.setattr(cache, "_untrimmed", Counter())
    store = cache.Cache("patches")
    for number in range(60):
        store.get(str(number), lambda: {"features": np.zeros(1000, np.uint8)})
        assert sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors")) <= 20_000
    assert store._entry("59").exists()


@pytest.mark.slow
def test_only_new_images_go_through_the_networks_and_their_company_changes_nothing(tmp_path, monkeypatch):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for shot, path in enumerate(paths):
        picture(path, shot=shot)

    def last(images, folder):
        monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / folder))
        before, settings = cache.computed.copy(), FeatureSettings()
        regions = [found.regions for found in OwlVitBackEnd(settings, BackEnds(), None).propose(images)]
        vectors = list(image_vectors(images, settings))
        return regions[-1]["features"].tobytes() + vectors[-1].tobytes(), cache.computed - before

    alone, _ = last(paths[2:], "alone")
    assert last(paths[:1] * 2, "together")[1] == {"owlvit": 1, "resnet": 1}
    assert last(paths, "together") == (alone, {"owlvit": 2, "resnet": 2})


@pytest.mark.slow
def test_the_cache_changes_only_the_time(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    picture(tmp_path / "a.png")
    cold, warm = (image_features(tmp_path / "a.png", FeatureSettings()) for _ in range(2))
    for entry in (tmp_path / "cache").rglob("*.safetensors"):
        entry.write_bytes(b"cut short")
    for again in (warm, image_features(tmp_path / "a.png", FeatureSettings())):
        assert all(map(np.array_equal, cold, again))
    assert len(image_features(tmp_path / "a.png", FeatureSettings(top_k=3)).boxes) == 3
    picture(tmp_path / "a.png", shot=1)
    assert not np.array_equal(image_features(tmp_path / "a.png", FeatureSettings()).boxes, cold.boxes)
