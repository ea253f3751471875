import random

import numpy as np
import pytest
import torch
from helpers import document, graph, params
from hypothesis import given
from hypothesis import strategies as st
from workflows import DATA, FEATURES, STARTER, train

from stepgraph.core.procedure import Step
from stepgraph.encoders.text.tokens import token_states
from stepgraph.tasks.scoring import score_predictions
from stepgraph.tasks.workflow.methods.tracker import antecedents, drafts, inputs, loss, network
from stepgraph.tasks.workflow.methods.tracker.examples import merged_groups, regrouped_labels
from stepgraph.tasks.workflow.methods.tracker.method import TrackerSettings
from stepgraph.tasks.workflow.metrics import edge_outcomes, reduced_edges
from stepgraph.training.calibration import Calibration
from stepgraph.training.data import TrainingData

PASTA = ["Boil the pasta.", "Meanwhile, fry the garlic in oil.", "Toss the pasta with the garlic."]


@pytest.fixture(scope="module")
def tracker():
    return train("tracker", TrainingData(DATA.train[::2], DATA.validation[:12]), epochs=6)


def after(model, *texts):
    return [step.after for step in model.predict(document(*texts), FEATURES).steps]


def network_input(model, texts):
    procedure = document(*texts)
    outlined = inputs.outline(procedure, inputs.each_line(procedure), model.state.features, None)
    return inputs.document(inputs.read(procedure, {"minilm": 2})["minilm"], outlined)


def test_it_beats_the_chain_on_unseen_documents_and_its_scores_are_about_right(tracker):
    gold = DATA.validation[12:]
    predicted = [tracker.predict(procedure, {}) for procedure in gold]
    chains = [
        document(*(Step(text=s.text, after=[j - 1] if j else []) for j, s in enumerate(p.steps)), id=p.id)
        for p in gold
    ]
    scores = score_predictions(gold, predicted, "")
    assert scores["edge_f1"] > score_predictions(gold, chains, "")["edge_f1"] + 3
    assert scores["far_edge_f1"] > 30 and scores["not_step_f1"] > 50
    score, right = np.mean([o for pair in zip(gold, predicted, strict=True) for o in edge_outcomes(*pair)], 0)
    assert score == pytest.approx(right, abs=0.1)


def test_it_finds_a_branch(tracker):
    assert after(tracker, *PASTA) == [[], [], [0, 1]]


def test_edges_link_past_a_line_that_is_not_a_step(tracker):
    texts = ["Chop the onions.", "My family loves this one, and it is very cheap.", "Fry the onions."]
    steps = tracker.predict(document(*texts), {}).steps
    assert [(step.is_step, step.after) for step in steps] == [(True, []), (False, []), (True, [0])]


def judging(tracker, monkeypatch, text, probability):
    """Predict as if the networks gave one line this probability of not being a step."""
    probabilities = tracker._probabilities

    def doubting(readings, outlined):
        consumers, edges, not_steps = probabilities(readings, outlined)
        if (line := [PASTA.index(text)]) in outlined.groups:
            row = outlined.groups.index(line)
            consumers[row], edges[row], not_steps[row] = consumers[row] * (1 - probability), 0, probability
        return consumers, edges, not_steps

    monkeypatch.setattr(tracker, "_probabilities", doubting)
    return [(step.is_step, step.after) for step in tracker.predict(document(*PASTA), {}).steps]


@pytest.mark.parametrize("probability", [0.6, 0.9])
def test_a_doubtful_line_stays_in_the_graph_with_its_edge(tracker, monkeypatch, probability):
    assert judging(tracker, monkeypatch, PASTA[1], probability) == [(True, []), (True, []), (True, [0, 1])]


@pytest.mark.parametrize(
    ("calibration", "probability", "is_step"),
    [(Calibration(), 0.99, False), (Calibration(0.5, 0), 0.99, True), (Calibration(2, 2), 0.9, True)],
)
def test_calibration_can_keep_a_line_but_never_drop_one(
    tracker, monkeypatch, calibration, probability, is_step
):
    monkeypatch.setattr(tracker.state, "not_step_calibration", calibration)
    assert judging(type(tracker).load(tracker.save()), monkeypatch, PASTA[1], probability)[1][0] == is_step


def test_a_document_with_no_step_has_no_edge(tracker, monkeypatch):
    monkeypatch.setattr(tracker, "settings", tracker.settings.model_copy(update={"not_step_threshold": 0}))
    assert tracker.workflow(document(*PASTA), {}) == ({}, [False] * 3)


def test_a_long_document_works(tracker):
    long = document(*[step.text for procedure in STARTER for step in procedure.steps][:150])
    assert len(reduced_edges(tracker.predict(long, {}))) > 100


@torch.inference_mode()
def test_padding_batching_and_blocks_change_no_output(tracker, monkeypatch):
    (net,) = tracker.network
    short, long = (network_input(tracker, texts) for texts in (PASTA, [s.text for s in STARTER[0].steps]))
    alone = net([short])[-1]
    monkeypatch.setattr(antecedents, "BLOCK", 2)
    padded = net([long, short])[-1]
    torch.testing.assert_close(padded.consumers[1, :3, [0, 1, 2, -1]].exp(), alone.consumers[0].exp())
    torch.testing.assert_close(padded.edges[1, :3, :3].triu(1), alone.edges[0].triu(1), atol=1e-4, rtol=0)
    torch.testing.assert_close(padded.not_steps[1, :3], alone.not_steps[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("encoder", ["minilm", "distilroberta"])
def test_a_line_is_read_the_same_beside_a_longer_one_and_its_things_are_found(encoder):
    texts = ("Chop the 🧅 shallots in a bowl.", "Now " * 300)
    tokens, alone = token_states(texts, encoder, 2), token_states(texts[:1], encoder, 2)
    assert tokens["states"][tokens["text"] == 0] == pytest.approx(alone["states"], abs=0.02)
    starts = tokens["span"][inputs.mention_stems(texts, tokens) != 0, 0]
    assert [texts[0][start:][:4] for start in starts] == ["shal", "bowl"]


def test_spacing_and_the_spelling_of_accents_change_no_score():
    model = train(
        "tracker", TrainingData(DATA.train[:2], []), encoders={"distilroberta": 1}, consumer_threshold=0
    )
    clean = model.edges(document("Purée the pâté.", "Sauté it in a pan."), {})
    assert clean and clean == model.edges(
        document(" Pure\u0301e the pâté.\r\n", "Saute\u0301 it in\xa0a  pan."), {}
    )


def test_images_are_read_only_if_asked_for(tracker):
    def scores(model, image):
        return model.edges(
            document(Step(text="Cut.", images=["a"]), Step(text="Fry.", images=[image])), FEATURES
        )

    seeing = train(
        "tracker", TrainingData(DATA.train[:2], []), images=True, consumer_threshold=0, not_step_threshold=1
    )
    assert scores(seeing, "a") != scores(seeing, "b") and scores(tracker, "a") == scores(tracker, "b")


def test_what_is_not_labelled_is_not_learned():
    rng = torch.Generator().manual_seed(0)
    output = network.Output(
        *(torch.randn(s, generator=rng, requires_grad=True) for s in [(1, 3, 4), (1, 3, 3), (1, 3)])
    )
    # Step 1 needs step 0, and step 2 has no labels.
    edges = torch.tensor([[0, 1, 0], [0, 0, 0], [0, 0, 0]]).bool()
    loss.tracker_loss(output, [loss.Targets(edges, edges, torch.tensor([0, 0, -1]))]).backward()
    assert output.consumers.grad[0, 0].any() and not output.consumers.grad[0, 1].any()
    assert (output.edges.grad[0] != 0).equal(edges) and output.not_steps.grad[0].bool().tolist() == [1, 1, 0]


def test_merged_steps_keep_their_edges():
    merged = regrouped_labels(graph([], [], [1], [0, 2], [3]), [[0], [1, 2], [3, 4]])
    assert [step.after for step in merged.steps] == [[], [], [0, 1]]


@given(st.sampled_from(STARTER), st.floats(0, 1), st.booleans(), st.integers(0, 9))
def test_merging_keeps_every_step_once_and_in_order(procedure, merge, only_steps, seed):
    groups = merged_groups(procedure, merge, only_steps, random.Random(seed))
    wanted = [n for n, step in enumerate(procedure.steps) if step.is_step or not only_steps]
    assert [line for group in groups for line in group] == wanted
    assert len(regrouped_labels(procedure, groups).steps) == len(groups)


def test_a_layer_that_the_encoder_lacks_is_refused():
    with pytest.raises(ValueError, match="minilm has layers 1 to 6, not 7"):
        params(TrackerSettings, "train_workflow", "tracker", encoders={"minilm": 7})
