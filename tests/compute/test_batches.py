"""How full a GPU's batches are, counted on the stand-in."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
import torch
from helpers import picture
from stand_in_gpu import stand_in_gpu

from stepgraph.compute.running import Runner
from stepgraph.encoders.back_ends.base import Question
from stepgraph.encoders.back_ends.owlvit_siglip import OwlVitSiglipBackEnd
from stepgraph.encoders.describer import compute_features
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.tasks.grounding.methods.ranker.evidence import Sources
from stepgraph.tasks.grounding.methods.ranker.examples import examples
from stepgraph.tasks.grounding.methods.ranker.reading import read

BOTH = BackEnds(proposer="owlvit_siglip", encoder="owlvit_siglip")


@contextmanager
def gpu_batches():
    """Yield the number of real inputs in each batch. The padding is left off, since it is slow here."""
    counts, forward = [], Runner._forward

    def counted(runner, rows, _):
        counts.append(len(rows))
        return forward(runner, rows, len(rows))

    with stand_in_gpu(), patch.object(Runner, "_forward", counted):
        yield counts


def test_a_short_batch_is_padded_on_the_gpu_and_nothing_waits_for_its_copy():
    with stand_in_gpu() as stand_in:
        size = Runner(torch.ones, lambda rows: [len(rows)] * len(rows), 32)(1000)
    assert (size, stand_in.uploaded, stand_in.waits.total()) == (32, 4000, 0)


@pytest.mark.slow
def test_another_proposers_boxes_are_described_in_one_batch_for_each_network(tmp_path):
    questions = []
    for shot in range(3):
        boxes = picture(path := tmp_path / f"borrowed-{shot}.png", shot=shot).boxes
        questions.append(Question(str(path), np.float32([*boxes.values(), (0, 0, 1, 1)])[shot:], ""))
    with gpu_batches() as counts:
        described = list(OwlVitSiglipBackEnd(FeatureSettings(), BOTH, None).describe_each(questions))
    assert counts == [3, 3]
    assert [len(regions["features"]) for regions in described] == [3, 2, 1]


@pytest.mark.slow
def test_the_ranker_encodes_all_of_a_documents_names_in_one_batch(gold):
    features, lines = compute_features([gold], FeatureSettings(), BOTH), read(gold, {"minilm": 2})
    with gpu_batches() as counts:
        examples([lines], features, Sources(5, siglip=True))
    assert counts == [5]
