from itertools import pairwise, product

import pytest
import torch
from helpers import document

from stepgraph.core.procedure import Entity, Step
from stepgraph.encoders.text.network import tokenizer
from stepgraph.tasks.grounding.baselines import ConstantBox, NoBox, ZeroShot
from stepgraph.tasks.grounding.crf import OUTSIDE, Crf, to_spans, to_tags
from stepgraph.tasks.grounding.metrics import (
    box_outcomes,
    document_counts,
    groundable_counts,
    grounded_counts,
)
from stepgraph.tasks.grounding.seq_gmper.inputs import step_inputs
from stepgraph.tasks.grounding.seq_gmper.network import fuse_sequence
from stepgraph.tasks.grounding.subtasks import candidate_counts, sweep


@pytest.mark.parametrize("seed", range(3))
def test_the_crf_agrees_with_trying_every_path(seed):
    torch.manual_seed(seed)
    crf, emissions = Crf(), [torch.randn(length, 3) for length in (4, 1, 3)]
    crf.learned.data.normal_()
    tags = [crf.decode(scores) for scores in emissions]
    losses = crf.loss(emissions, [torch.tensor(sequence) for sequence in tags])
    for scores, best, loss in zip(emissions, tags, losses, strict=True):
        totals = {
            path: scores[range(len(path)), path].sum()
            + sum(crf.transitions()[e] for e in pairwise((OUTSIDE, *path)))
            for path in product(range(3), repeat=len(scores))
        }
        assert tuple(best) == max(totals, key=totals.get)
        assert loss.item() == pytest.approx(
            (torch.stack(list(totals.values())).logsumexp(0) - totals[tuple(best)]).item(), abs=1e-4
        )


def test_tags_keep_neighbours_apart_and_drop_overlaps():
    assert to_spans(to_tags([(2, 3), (0, 1), (0, 2), (1, 4)], 5)) == [(0, 2), (2, 3)]


def test_fusion_looks_only_at_the_step_before():
    first, second, third = torch.ones(2, 4), torch.full((3, 4), 2.0), torch.randn(1, 4)
    fused = fuse_sequence([first, second, third], enabled=True)
    assert [step[:, :4].mean().item() for step in fused] == pytest.approx([0, 1, 2])
    assert torch.equal(fused[2][:, 4:], third)
    assert not fuse_sequence([first, second], enabled=False)[1][:, :4].any()


def test_words_past_the_encoders_window_keep_their_pieces():
    words = ["salt", "zzqxj", "egg"] * 200
    (item,) = step_inputs(document(" ".join(words)), {}).values()
    pieces = tokenizer().convert_ids_to_tokens(torch.cat(item.text.windows)[item.text.word_starts])
    assert all(word.startswith(piece) for word, piece in zip(words, pieces, strict=True))


def test_baselines(gold, features):
    def hits(baseline):
        return document_counts(gold, baseline.predict(gold, features, keep_spans=True))["gmper_hits"]

    assert (hits(NoBox()), hits(ConstantBox.fit([gold])) >= 1) == (2, True)
    assert hits(ZeroShot.fit([gold], features)) > hits(NoBox())
    assert candidate_counts(gold, features) == {"candidate_hits": 3, "candidate_gold": 3}


def test_the_subtasks_count_what_the_paper_does():
    def step(*boxes):
        entities = [
            Entity(start=n, end=n + 1, boxes=marked, box_scores=[0.7] * len(marked))
            for n, marked in enumerate(boxes)
        ]
        return document(Step(text="abcd", images=["a.png"], entities=entities))

    left, right = [(0, 0, 0.5, 1)], [(0.5, 0, 1, 1)]
    gold, guess = step(left, left, left, []), step(left, right, [], right)
    assert list(groundable_counts(gold, guess).values()) == [2, 3, 3]
    assert list(grounded_counts(gold, guess).values()) == [1, 3, 2]
    assert box_outcomes(gold, guess) == [(0.7, True), (0.7, False), (0.7, False)]


def test_the_sweep_gives_the_recall_of_the_first_regions(gold, features):
    rows = sweep([gold], features, {1: [{"gmper_hits": 1, "gmper_gold": 2, "gmper_predicted": 2}]})
    assert [row["regions"] for row in rows] == [1, 5, 10, 20, 50]
    assert rows[0]["gmper_f1"] == 50 and rows[0]["candidate_recall"] < 67
    assert rows[-1] == {"regions": 50, "candidate_recall": 100}
