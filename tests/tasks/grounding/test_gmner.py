"""SeqGMPER's baselines. Each learns what only its own part makes possible, and fails without that part."""

import itertools
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pytest
import torch
from groundings import quick_settings
from helpers import document, mention
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.core.procedure import Step
from stepgraph.core.words import word_spans
from stepgraph.encoders.settings import BackEnds
from stepgraph.encoders.table import FeatureSet, ImageFeatures
from stepgraph.tasks.grounding.crf import OUTSIDE, TAGS, Crf
from stepgraph.tasks.grounding.gmner import generator_targets as targets
from stepgraph.tasks.grounding.gmner.evg import Evg
from stepgraph.tasks.grounding.gmner.generator_network import END, FIRST_POINTER, FREE, GROUNDED, TYPE
from stepgraph.tasks.grounding.methods import ita_evg, umgf_evg, umt_evg
from stepgraph.tasks.grounding.metrics import document_counts
from stepgraph.tasks.grounding.seq_gmper.inputs import RegionState
from stepgraph.tasks.grounding.task import GROUNDING
from stepgraph.training.data import TrainingData

SIZE = 513
THINGS = ["egg", "pan", "cup", "fork"]
LOOKS = dict(zip([*THINGS, "oil"], np.random.default_rng(0).normal(size=(5, SIZE)), strict=True))
BOXES = np.array([[x, y, x + 0.5, y + 0.5] for x in (0, 0.5) for y in (0, 0.5)], np.float32)
ORDERS = ["+".join(order) for order in itertools.permutations(THINGS)]


class Photos(dict):
    """The photo "egg+pan" has an egg as its first region and a pan as its second."""

    def __missing__(self, name):
        things = name.split("+")
        looks = np.array([LOOKS[thing] for thing in things], np.float16)
        return ImageFeatures(np.zeros(1), BOXES[: len(things)], np.full(len(things), 0.5), looks)


def shown(photo, text, *names):
    things = photo.split("+")
    boxes = {thing: [tuple(box.tolist())] for thing, box in zip(things, BOXES, strict=False)}
    return Step(text=text, images=[photo], entities=[mention(text, n, boxes=boxes.get(n, [])) for n in names])


def spans(model, procedure, features):
    return [[entity.text for entity in step.entities] for step in model.predict(procedure, features).steps]


def train(model_class, name, documents, **changes):
    return model_class.train(TrainingData(documents, []), Photos(), quick_settings(name, **changes))[0]


TWINS = document(*(shown(thing, "Take the egg or the pan.", thing) for thing in ("egg", "pan")))
SHUFFLED = [document(shown(order, "Oil the egg and pan with oil.", "egg", "pan", "oil")) for order in ORDERS]


def without_cross_attention(network):
    network.words_to_regions.forward = network.regions_to_words.forward = lambda states, *_: states
    network.words_to_seen.forward = lambda states, *_: states
    return network


def removed_part(name):
    """Return a patch that takes away the part through which a tagger sees the photo."""
    if name == "umt_evg":
        build = umt_evg.Umt.build
        return patch.object(umt_evg.Umt, "build", lambda self: without_cross_attention(build(self)))
    if name == "umgf_evg":
        return patch.object(umgf_evg.Gathering, "forward", lambda self, nodes, *_: nodes * 0)
    return patch.object(GROUNDING.methods[name].tagger_class, "reads_regions", False)


@pytest.mark.slow
@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("name", ["umt_evg", "umgf_evg", "bartner_evg"])
def test_the_photo_decides_the_spans_of_identical_sentences(name, is_whole):
    with nullcontext() if is_whole else removed_part(name):
        tagger = train(
            GROUNDING.methods[name].tagger_class, name, [TWINS], epochs=1, updates=40 if is_whole else 20
        )
        first, second = spans(tagger, TWINS, Photos())
    assert (first, second) == (["egg"], ["pan"]) if is_whole else first == second


def test_evgs_scores_follow_the_regions_when_they_are_permuted():
    model = Evg(quick_settings("evg"), RegionState(region_size=SIZE))
    (step,) = SHUFFLED[0].steps
    one, other = model.logits([model.question(step, step.entities[0], Photos()[ORDERS[n]]) for n in (0, -1)])
    assert one == pytest.approx(other[::-1], abs=1e-5) and one.std() > 0.01


def test_evg_reads_all_of_the_name_as_a_second_segment_and_cuts_only_the_step():
    model = Evg(quick_settings("evg"), RegionState(region_size=SIZE))
    step = shown("egg", "stir " * 500 + "olive oil", "olive oil")
    pieces, segments, _ = model.question(step, step.entities[0], Photos()["egg"])
    assert len(pieces) == 128 and segments.tolist() == [0] * 125 + [1] * 3
    assert pieces[-4:].tolist() == [102, 9724, 3514, 102]


@pytest.mark.slow
def test_evg_finds_the_right_region_in_orders_that_it_never_saw():
    data = TrainingData(SHUFFLED[::2], SHUFFLED[:4:2])
    model, _ = Evg.train(data, Photos(), quick_settings("evg", epochs=1, updates=60, learning_rate=0.002))
    for gold in SHUFFLED[1::2]:
        assert document_counts(gold, model.predict(gold, Photos(), keep_spans=True))["gmper_hits"] == 3


def test_marginals_are_those_of_enumerating_every_path():
    torch.manual_seed(0)
    crf, emissions = Crf(), [torch.randn(length, TAGS) for length in (4, 1, 3)]
    torch.nn.init.normal_(crf.learned)
    for scores, marginals in zip(emissions, crf.log_marginals(emissions), strict=True):
        paths = torch.tensor(list(itertools.product(range(TAGS), repeat=len(scores))))
        before = torch.cat([torch.full((len(paths), 1), OUTSIDE), paths[:, :-1]], 1)
        weights = (scores[range(len(scores)), paths] + crf.transitions()[before, paths]).sum(1).softmax(0)
        expected = (torch.nn.functional.one_hot(paths, TAGS) * weights[:, None, None]).sum(0)
        torch.testing.assert_close(marginals.exp(), expected)


class TestIta:
    @pytest.fixture
    def ita(self):
        torch.manual_seed(0)
        return ita_evg.Ita(quick_settings("ita_evg"), ita_evg.ItaState(region_size=SIZE))

    @pytest.fixture
    def named(self):
        features = FeatureSet(BackEnds(proposer="vinvl", encoder="vinvl"))
        for thing in ("egg", "pan"):
            features.add(thing, "", Photos()[thing], [thing, thing, "table"], None)
        return features

    def test_names_change_the_marginals_of_the_context_view_alone(self, ita, named):
        steps = list(ita.inputs(TWINS, named).values())
        assert [ita.names(step, named) for step in TWINS.steps] == [["egg", "table"], ["pan", "table"]]
        assert torch.equal(*ita.crf.log_marginals(ita.emissions(steps, in_context=False)))
        assert not torch.allclose(*ita.crf.log_marginals(ita.emissions(steps, in_context=True)), atol=1e-3)

    def test_the_divergence_pulls_only_the_plain_view(self, ita):
        plain, in_context = (torch.randn(5, TAGS, requires_grad=True) for _ in range(2))
        optimiser = torch.optim.Adam([plain, in_context], 0.1)
        for _ in range(200):
            optimiser.zero_grad()
            ita.divergence([plain], [in_context]).backward()
            optimiser.step()
        assert in_context.grad is None
        pulled, target = ita.crf.log_marginals([plain, in_context])
        torch.testing.assert_close(pulled.exp(), target.exp(), atol=0.01, rtol=0)

    @pytest.mark.slow
    def test_owlvit_names_its_regions_from_the_training_split(self, gold, features):
        ita = ita_evg.Ita.untrained(TrainingData([gold], []), features, quick_settings("ita_evg"))
        assert ita.state.vocabulary == ["egg", "olive oil", "pan", "scissors", "thread"]
        first, second = (ita.names(step, features) for step in gold.steps)
        assert "scissors" in first and {"egg", "pan"} <= set(second)


@pytest.mark.slow
@pytest.mark.parametrize("name, expected", [("bartner", ["olive oil", "oil"]), ("bert_crf", ["olive oil"])])
def test_pointers_learn_a_nested_span_and_tags_cannot(name, expected):
    text = "Pour the olive oil in."
    gold = document(Step(text=text, entities=[mention(text, "olive oil"), mention(text, "oil")]))
    assert spans(train(GROUNDING.methods[name], name, [gold], epochs=1, updates=30), gold, {}) == [expected]


def test_runs_of_pointers_that_skip_or_descend_are_discarded():
    def run(*words):
        return [*(FIRST_POINTER + word for word in words), TYPE]

    outputs = [*run(1, 2), *run(4, 3), *run(5, 7), *run(), *run(1, 2), *run(8), FIRST_POINTER, END]
    assert targets.read_spans(outputs) == [(1, 3), (8, 9)]


@given(st.sets(st.tuples(st.integers(0, 30), st.integers(1, 5))), st.sampled_from([None, GROUNDED]))
def test_written_spans_read_back(runs, indicator):
    wanted = sorted((first, first + length) for first, length in runs)
    assert targets.read_spans(targets.written((span, indicator) for span in wanted).tolist()) == wanted


@pytest.mark.slow
@pytest.mark.parametrize("text", ["Stir the pan.  " * 200, "x" * 3000 + " <s> </s>", " 🍳 "])
def test_lines_fit_the_window_and_hold_each_word_and_character_once(text):
    lines = list(targets.lines_of(0, Step(text=text), None))
    assert [word for line in lines for word in line.words] == word_spans(text)
    assert [n for line in lines for n in range(*line.extent)] == list(range(len(text)))
    pieces = [[piece for word in line.pieces for piece in word] for line in lines]
    assert max(map(len, pieces)) <= 126 and min(map(min, pieces)) > 2


@pytest.mark.slow
class TestHIndex:
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls):
        batches = [document(*(p.steps[0] for p in SHUFFLED[n::8])) for n in range(0, 8, 2)]
        return train(GROUNDING.methods["h_index"], "h_index", batches, epochs=1, updates=60)

    def test_free_decoding_boxes_two_entities_and_not_the_third_in_unseen_orders(self, model):
        for gold in SHUFFLED[1::4]:
            counts = document_counts(gold, model.predict(gold, Photos()))
            assert [counts[f"gmper_{key}"] for key in ("hits", "predicted")] + [counts["boxed_hits"]] == [
                3,
                3,
                2,
            ]

    def test_its_region_logits_are_the_teacher_forced_ones_where_it_was_trained(self, model):
        batch, outputs, _, regions = model.draw(list(model.lines(SHUFFLED[7], Photos())))
        with torch.inference_mode():
            source = model.network.encode(batch)
            generated, free = model.network.generate(source, torch.full((1, 30), FREE))
            _, forced = model.network(source, outputs)
        assert torch.equal(generated, outputs)
        torch.testing.assert_close(free, forced, atol=0.01, rtol=0.001)
        assert outputs[regions.any(2)].tolist() == [TYPE, TYPE]

    def test_told_that_all_is_visible_it_boxes_the_third_too(self, model):
        (step,) = model.assuming_visible().predict(SHUFFLED[1], Photos(), keep_spans=True).steps
        assert [len(entity.boxes) for entity in step.entities] == [1, 1, 1]

    def test_padding_changes_nothing(self, model):
        short = shown("pan+egg", "Oil the egg.", "egg")
        alone, beside = (
            model.assuming_visible().predict(document(short, *more), Photos(), keep_spans=True).steps[0]
            for more in ([], SHUFFLED[0].steps)
        )
        assert alone == beside
