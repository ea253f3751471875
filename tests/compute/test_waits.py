"""What training asks of a GPU, counted on the stand-in: how often the host waits, and the LSTMs' type."""

from unittest.mock import patch

import groundings
import pytest
import torch
import workflows
from helpers import slow_except
from stand_in_gpu import stand_in_gpu

from stepgraph.compute.tensors import moved
from stepgraph.training import loop
from stepgraph.training.data import TrainingData

WITH_LSTM = {"tracker", "m3", "ranker", "bilstm_crf", "seqgmper"}
# These are of one update. transformers reads BERT's mask, MMBT makes two tokens on the GPU, and SeqGMPER
# reads the boxes of each of two photos.
WAITS = {"tracker": 0, "m3": 0, "i2": 0, "m4": 2, "ranker": 0, "bilstm_crf": 0, "seqgmper": 3}


def test_the_stand_in_counts_reads_masks_and_plain_copies_as_waits():
    with stand_in_gpu() as stand_in:
        values = moved(torch.arange(3.0), "cuda")
        values[moved(torch.tensor([0]), "cuda")].sum()
        assert not stand_in.waits
        values[values > 0], values[[0]], values.sum().item(), values.cpu(), torch.ones(1).to("cuda")
    assert stand_in.waits == {"__getitem__": 2, "item": 1, "to the host": 1, "to the GPU": 1}


@pytest.mark.parametrize("name", slow_except({"tracker", "ranker"}, WAITS))
def test_an_update_seldom_waits_for_the_gpu_and_its_lstms_keep_float32(name, gold, features):
    waits = []

    def counted(examples, *_):
        for example in examples:
            before = stand_in.waits.total()
            yield example
            waits.append(stand_in.waits.total() - before)

    with (
        stand_in_gpu() as stand_in,
        patch.object(loop, "progress", counted),
        patch("stepgraph.training.updates.has_bfloat16", lambda: True),
        # torch's C++ tells it that the stand-in's gradients are on the CPU, so it would copy a number there.
        patch("torch.nn.utils.clip_grad_norm_"),
        patch.dict(groundings.QUICK["ranker"], epochs=1, box_epochs=1),
    ):
        if name in workflows.WORKFLOW.methods:
            workflows.train(
                name, TrainingData(list(map(workflows.illustrated, workflows.DATA.train[:2])), [])
            )
        else:
            groundings.trained(name, gold, features, copies=1)
    assert set(waits) == {WAITS[name]}
    assert stand_in.lstm_types == ({torch.float32} if name in WITH_LSTM else set())
