"""Stopped training, damaged caches and a full GPU change only the time taken."""

import contextlib
import signal
import subprocess
from unittest.mock import patch

import groundings
import numpy as np
import pytest
import torch
import workflows
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st
from stepgraph.encoders.extract import each_owlvit_regions

from stepgraph.core.errors import StepgraphError, VideoError
from stepgraph.curate.keyframes.extract import extract_keyframes
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.encoders import cache
from stepgraph.encoders.resnet.vectors import image_vectors
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.starter.film import film
from stepgraph.tasks.workflow.methods.tracker.network import TrackerNetwork
from stepgraph.tasks.workflow.mm_res.network import ImagePairNetwork
from stepgraph.training import loop as epochs
from stepgraph.training.checkpoints import checkpoints_in
from stepgraph.training.data import TrainingData

FEW = TrainingData(list(map(workflows.illustrated, workflows.DATA.train[:10])), workflows.DATA.validation[:1])


def same_weights(a, b, tolerance=0):
    ours, theirs = a.save().weights, b.save().weights
    return all(np.abs(ours[name] - theirs[name]).max() <= tolerance for name in ours)


def stop_after(checkpoints, folder, train):
    write, written = epochs.write_checkpoint, []

    def write_then_stop(*arguments):
        written.append(write(*arguments))
        if len(written) == checkpoints:
            raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        checkpoints_in(folder),
        patch.object(epochs, "write_checkpoint", write_then_stop),
    ):
        train()


@pytest.mark.parametrize(("name", "stop"), [("tracker", 1), ("i3", 2), ("ranker", 4)])
def test_resumed_training_ends_with_the_same_weights(name, stop, gold, features, tmp_path, capsys):
    def train():
        if name != "ranker":
            return workflows.train(name, FEW, epochs=3)
        with patch.dict(groundings.QUICK["ranker"], epochs=3, box_epochs=3):
            return groundings.trained(name, gold, features, copies=2)

    calm = train()
    stop_after(stop, tmp_path / "run", train)
    with checkpoints_in(tmp_path / "run"):
        assert same_weights(train(), calm)
    assert "resuming after epoch" in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_a_damaged_checkpoint_is_passed_over(tmp_path):
    def train():
        return workflows.train("i3", FEW, epochs=2)

    stop_after(1, tmp_path, train)
    content = bytearray((tmp_path / "0.pt").read_bytes())
    content[len(content) // 20] ^= 0x40
    (tmp_path / "0.pt").write_bytes(content)
    with checkpoints_in(tmp_path):
        resumed = train()
    assert same_weights(resumed, train())


@pytest.mark.parametrize(("name", "network"), [("tracker", TrackerNetwork), ("i2", ImagePairNetwork)])
def test_a_batch_taken_in_parts_gives_the_same_gradients(name, network, capsys):
    def gradients(most):
        forward, found = network.forward, []

        def limited(self, batch):
            if len(batch) > most:
                raise torch.OutOfMemoryError
            return forward(self.eval(), batch)  # with no dropout

        def record(parameters, _):
            found.append(torch.cat([own.grad.flatten() for own in parameters]))

        with patch.object(network, "forward", limited), patch("torch.nn.utils.clip_grad_norm_", record):
            workflows.train(name, FEW._replace(validation=[]))
        return found[0]

    assert torch.allclose(gradients(3), gradients(100), atol=1e-5)
    assert "taking each batch in 4 parts" in capsys.readouterr().err


@given(st.integers(0, 10_000), st.integers(0, 7))
def test_any_flipped_bit_in_the_cache_is_noticed(place, bit):
    arrays = {"boxes": np.arange(8, dtype=np.float32).reshape(2, 4), "scores": np.ones(2, np.float16)}
    cache.cached("resnet", "a recipe", lambda: arrays)
    content = bytearray((entry := cache._entry("resnet", "a recipe")).read_bytes())
    content[place % len(content)] ^= 1 << bit
    entry.write_bytes(content)
    again = cache.cached("resnet", "a recipe", lambda: arrays)
    assert again.keys() == arrays.keys() and all(np.array_equal(again[k], arrays[k]) for k in arrays)


def test_the_patch_cache_stays_under_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path))
    monkeypatch.setitem(cache.limits, "patches", 20_000)
    for number in range(60):
        cache.cached("patches", str(number), lambda: {"features": np.zeros(1000, np.uint8)})
        assert sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors")) <= 20_000
    assert cache._entry("patches", "59").exists()


def test_only_new_images_go_through_the_networks_and_their_company_changes_nothing(tmp_path, monkeypatch):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for shot, path in enumerate(paths):
        picture(path, shot=shot)

    def last(images, folder):
        monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / folder))
        before, settings = cache.computed.copy(), FeatureSettings()
        regions, vectors = (
            list(each_owlvit_regions(images, 50, settings)),
            list(image_vectors(images, settings)),
        )
        return regions[-1]["features"].tobytes() + vectors[-1].tobytes(), cache.computed - before

    alone, _ = last(paths[2:], "alone")
    assert last(paths[:1] * 2, "together")[1] == {"owlvit": 1, "resnet": 1}
    assert last(paths, "together") == (alone, {"owlvit": 2, "resnet": 2})


@pytest.mark.parametrize(
    ("status", "log"),
    [(-signal.SIGKILL, ""), (1, "[error] av_interleaved_write_frame(): No space left on device")],
)
def test_a_fault_of_the_machine_is_not_taken_for_a_damaged_video(tmp_path, status, log):
    film([(picture(tmp_path / "a.png").image, 2)], video := tmp_path / "a.mp4")
    real = subprocess.run

    def faulty(command, **options):
        done = real(command, **options)
        return (
            subprocess.CompletedProcess(command, status, done.stdout, log) if "%08d.jpg" in command else done
        )

    with (
        patch("subprocess.run", faulty),
        pytest.raises(StepgraphError) as raised,
        contextlib.suppress(VideoError),
    ):
        extract_keyframes(video, tmp_path, KeyframeSettings())
    assert str(raised.value).endswith(("stopped from outside", "No space left on device"))
