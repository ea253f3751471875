from itertools import pairwise, product

import pytest
import torch
from helpers import document, mention, params, picture
from hypothesis import given, settings
from hypothesis import strategies as st

from stepgraph.features.settings import FeatureSettings
from stepgraph.features.table import compute_features
from stepgraph.grounding.baselines import ConstantBox, NoBox, ZeroShot
from stepgraph.grounding.crf import OUTSIDE, Crf, to_spans, to_tags
from stepgraph.grounding.inputs import step_inputs
from stepgraph.grounding.metrics import candidate_counts, document_counts
from stepgraph.grounding.models import MODELS
from stepgraph.grounding.network import fuse_sequence
from stepgraph.grounding.seqgmper import SeqGmper
from stepgraph.grounding.settings import SeqGmperSettings
from stepgraph.learning.data import TrainingData
from stepgraph.learning.text import tokenizer
from stepgraph.procedure import Entity, Procedure, Step
from stepgraph.storage.models import write_model

SHOTS = {
    "Cut the thread with the scissors.": ("scissors=scissors red; plate=plate white", ["thread", "scissors"]),
    "Put an egg and olive oil in the pan.": (
        "pan=pan black; egg=egg white in pan",
        ["egg", "olive oil", "pan"],
    ),
}


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    steps = []
    for number, (text, (scene, names)) in enumerate(SHOTS.items()):
        boxes = picture(path := tmp_path_factory.mktemp("shots") / f"{number}.png", scene).boxes
        entities = [mention(text, name, boxes=[boxes[name]] if name in boxes else []) for name in names]
        steps.append(Step(text=text, images=[str(path)], entities=entities))
    return document(*steps)


@pytest.fixture(scope="module")
def features(gold):
    return compute_features([gold], FeatureSettings())


@pytest.fixture(scope="module")
def model(gold, features):
    quick = params(SeqGmperSettings, "train_grounding", "seqgmper", epochs=2, dropout=0, learning_rate=0.01)
    return SeqGmper.train(TrainingData([gold] * 25, [gold]), features, quick)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_crf_agrees_with_trying_every_path(seed):
    torch.manual_seed(seed)
    crf, emissions = Crf(), [torch.randn(length, 3) for length in (4, 1, 3)]
    crf.learned.data.normal_()
    tags = [crf.decode(scores) for scores in emissions]
    losses = crf.loss(emissions, [torch.tensor(own) for own in tags])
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


def test_seqgmper_can_fit_spans_and_boxes(model, gold, features):
    counts = document_counts(gold, model.predict(gold, features))
    assert (counts["gmper_hits"], counts["gmper_predicted"], counts["boxed_hits"]) == (5, 5, 3)


def test_unlabelled_boxes_add_no_loss_but_labelled_none_does(model, gold, features):
    def loss(boxes, images=True):
        copy = gold.model_copy(deep=True)
        for step in copy.steps:
            step.images = step.images if images else []
            step.entities = [entity.model_copy(update={"boxes": boxes}) for entity in step.entities]
        return model.loss(step_inputs(copy, features)).item()

    assert loss(None) == loss(None, images=False) < loss([])


def test_a_saved_model_predicts_the_same_and_sees_no_label(model, gold, features, tmp_path):
    write_model(model.save(), tmp_path)
    misled = gold.model_copy(deep=True)
    misled.steps[0].entities = [Entity(start=0, end=3, boxes=[(0, 0, 1, 1)])]
    assert MODELS.load(tmp_path).predict(misled, features) == model.predict(gold, features)


def test_kept_spans_need_not_fit_words(model, gold, features):
    odd = gold.model_copy(deep=True)
    odd.steps[0].entities = [Entity(start=3, end=4), Entity(start=26, end=30)]
    kept = model.predict(odd, features, keep_spans=True).steps[0].entities
    assert [(entity.start, entity.end) for entity in kept] == [(3, 4), (26, 30)]


@settings(max_examples=25)
@given(texts=st.lists(st.text(max_size=12) | st.just("Fry an egg 🍳 in the pan"), min_size=1, max_size=3))
def test_any_text_gives_a_valid_record(model, gold, features, texts):
    steps = [Step(text=text, images=gold.steps[1].images[: j % 2]) for j, text in enumerate(texts)]
    predicted = model.predict(document(*steps), features)
    assert Procedure.model_validate(predicted.model_dump()) == predicted


def test_baselines(gold, features):
    def hits(baseline):
        return document_counts(gold, baseline.predict(gold, features, keep_spans=True))["gmper_hits"]

    assert (hits(NoBox()), hits(ConstantBox.fit([gold])) >= 1) == (2, True)
    assert hits(ZeroShot.fit([gold], features)) > hits(NoBox())
    assert candidate_counts(gold, features) == {"candidate_hits": 3, "candidate_gold": 3}
