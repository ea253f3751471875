"""Stopped training, damaged checkpoints and a full GPU change only the time taken."""

from unittest.mock import patch

import groundings
import numpy as np
import pytest
import torch
import workflows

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
            return forward(self.eval(), batch)  # Evaluation mode turns dropout off.

        def record(parameters, _):
            found.append(torch.cat([parameter.grad.flatten() for parameter in parameters]))

        with patch.object(network, "forward", limited), patch("torch.nn.utils.clip_grad_norm_", record):
            workflows.train(name, FEW._replace(validation=[]))
        return found[0]

    assert torch.allclose(gradients(3), gradients(100), atol=1e-5)
    assert "taking each batch in 4 parts" in capsys.readouterr().err
