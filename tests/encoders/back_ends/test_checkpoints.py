"""Loading a user's checkpoint into a network."""

import os

import pytest
import torch
from torch import nn

from stepgraph.core.errors import StepgraphError
from stepgraph.encoders.back_ends.checkpoints import Checkpointed, named


class Tiny(Checkpointed):
    TITLE, IGNORED, GAINS = "Tiny", ("unused.*",), {}

    def __init__(self):
        super().__init__()
        self.body = named(layer=nn.Linear(2, 3))


GOOD = {"body.layer.weight": torch.ones(3, 2), "body.layer.bias": torch.arange(3.0)}


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "content",
    [
        GOOD,
        {name: tensor.half() for name, tensor in GOOD.items()},
        {
            "model": {f"module.{n}": tensor for n, tensor in (GOOD | {"unused.a": torch.ones(1)}).items()},
            "epoch": 3,
        },
    ],
)
def test_a_checkpoint_loads_however_it_is_wrapped(tmp_path, content, zipped):
    torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert Tiny.load(tmp_path / "a.pth", "cpu").body(torch.ones(2)).tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"body.layer.weight": torch.ones(3, 2)}, "not Tiny's: 1 missing, such as body.layer.bias"),
        (GOOD | {"body.extra": torch.ones(1)}, "1 unknown, such as body.extra"),
        (GOOD | {"body.layer.bias": torch.ones(4)}, "1 of another shape, such as body.layer.bias"),
        ([1, 2], "holds no state dict"),
        ({"model": GOOD, "hook": os.getcwd}, "not a checkpoint of plain tensors"),
        (b"<!doctype html>", "not a checkpoint of plain tensors"),
        (b"", "not a checkpoint of plain tensors"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path, content, cause):
    path = tmp_path / "a.pth"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(StepgraphError, match=f"a.pth: .*{cause}"):
        Tiny.load(path, "cpu")
