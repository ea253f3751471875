import json
import runpy

import networkx as nx
import pytest
from helpers import document, graph, mention, procedures
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.core.errors import StepgraphError
from stepgraph.core.graph import reduce
from stepgraph.core.procedure import Origins, Step
from stepgraph.tasks.scoring import score_predictions

TEXT = "Put the egg and salt in a bowl"
LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 1, 1)


def photo(**boxes):
    return Step(text=TEXT, images=["/a.jpg"], entities=[mention(TEXT, n, boxes=b) for n, b in boxes.items()])


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda edge: edge[0] < edge[1])))
def test_reduction_agrees_with_networkx(edges):
    assert reduce(edges) == set(nx.transitive_reduction(nx.DiGraph(sorted(edges))).edges)


def test_edge_scores_by_hand():
    gold = [graph([], [], [0, 1], [0, 2], id="a"), graph([], [0], id="b")]  # The edge from 0 to 3 is implied.
    predicted = [graph([], [0], [1], [2], id="a"), graph([], [], id="b")]
    scores = score_predictions(gold, predicted, "")
    assert (scores["edge_precision"], scores["edge_recall"], scores["edge_f1"]) == (66.7, 50.0, 57.1)
    assert (scores["recipe_f1"], scores["far_edge_f1"]) == (33.3, 0.0)


def test_grounding_scores_by_hand():
    gold = document(photo(egg=[LEFT], salt=[], bowl=[RIGHT]))
    predicted = document(photo(egg=[LEFT], salt=[], bowl=[LEFT, RIGHT], Put=[]))  # Only the first box counts.
    scores = score_predictions([gold], [predicted], "")
    assert (scores["span_f1"], scores["gmper_f1"], scores["boxed_f1"]) == (85.7, 57.1, 50.0)


def test_an_iou_of_exactly_a_half_is_wrong():
    scores = score_predictions([document(photo(egg=[LEFT]))], [document(photo(egg=[(0, 0, 1, 1)]))], "")
    assert scores["gmper_f1"] == 0


def test_predictions_are_never_gold():
    predicted = graph([], [0], origins=Origins(after="predicted"))
    with pytest.raises(StepgraphError, match="no labels"):
        score_predictions([predicted], [predicted], "p.jsonl")


@given(gold=procedures(st.just("abcd")), other=procedures(st.just("abcd")))
def test_scores_agree_with_the_independent_scorer(beside_mirror, gold, other):
    independent = runpy.run_path(str(beside_mirror("../tools/score.py")))["score"]
    size = min(len(gold.steps), len(other.steps))
    gold, guess = document(*gold.steps[:size]), document(*other.steps[:size])
    expected = independent(*([json.loads(p.model_dump_json())] for p in (gold, guess)))
    # The independent scorer takes a task that is not predicted for one with no answers.
    left_out = ["chain", "no_box"]
    if all(step.after is None for step in guess.steps):
        left_out += ["edge", "far_edge", "recipe"]
    if all(step.entities is None for step in guess.steps):
        left_out += ["span", "gmper", "boxed"]
    if shared := {name: value for name, value in expected.items() if not name.startswith(tuple(left_out))}:
        found = score_predictions([gold], [guess], "")
        assert {name: found[name] for name in shared} == shared
