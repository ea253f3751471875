import json
import runpy

import networkx as nx
import numpy as np
import pytest
from helpers import document, graph, mention, procedures
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.errors import StepgraphError
from stepgraph.graph import reduce
from stepgraph.procedure import Origins, Step
from stepgraph.score import score_predictions
from stepgraph.scoring.counts import with_interval
from stepgraph.scoring.results import Results
from stepgraph.workflow import metrics

TEXT = "Put the egg and salt in a bowl"
LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 1, 1)


def photo(**boxes):
    return Step(text=TEXT, images=["/a.jpg"], entities=[mention(TEXT, n, boxes=b) for n, b in boxes.items()])


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda edge: edge[0] < edge[1])))
def test_reduction_agrees_with_networkx(edges):
    assert reduce(edges) == set(nx.transitive_reduction(nx.DiGraph(sorted(edges))).edges)


def test_edge_scores_by_hand():
    gold = [graph([], [], [0, 1], [0, 2], id="a"), graph([], [0], id="b")]  # 0 -> 3 is implied
    predicted = [graph([], [0], [1], [2], id="a"), graph([], [], id="b")]
    scores = score_predictions(gold, predicted, "")
    assert (scores["edge_precision"], scores["edge_recall"], scores["edge_f1"]) == (66.7, 50.0, 57.1)
    assert (scores["recipe_f1"], scores["far_edge_f1"]) == (33.3, 0.0)


def test_grounding_scores_by_hand():
    gold = document(photo(egg=[LEFT], salt=[], bowl=[RIGHT]))
    predicted = document(photo(egg=[LEFT], salt=[], bowl=[LEFT, RIGHT], Put=[]))  # only the first box counts
    scores = score_predictions([gold], [predicted], "")
    assert (scores["span_f1"], scores["gmper_f1"], scores["boxed_f1"]) == (85.7, 57.1, 50.0)


def test_an_iou_of_exactly_a_half_is_wrong():
    scores = score_predictions([document(photo(egg=[LEFT]))], [document(photo(egg=[(0, 0, 1, 1)]))], "")
    assert scores["gmper_f1"] == 0


def test_predictions_are_never_gold():
    predicted = graph([], [0], origins=Origins(after="predicted"))
    with pytest.raises(StepgraphError, match="no labels"):
        score_predictions([predicted], [predicted], "p.jsonl")


def test_the_interval_holds_the_score_and_narrows_with_more_documents():
    counts = np.array([[9, 10, 10], [5, 10, 10], [7, 10, 10], [8, 10, 10]])
    few, many = with_interval("f1", counts), with_interval("f1", np.tile(counts, (25, 1)))
    assert few["f1_low"] < many["f1_low"] < many["f1"] == few["f1"] == 72.5 < many["f1_high"] < few["f1_high"]


def test_the_best_method_is_chosen_on_validation_alone():
    results = Results(metrics.summarise)
    right, wrong = graph([], [0]), graph([], [])
    for method, split, guess in [
        ("a", "validation", wrong),
        ("b", "validation", right),
        ("b", "test", wrong),
    ]:
        for _ in range(5 if split == "test" else 1):
            results.add(method, graph([], [0], split=split), metrics.document_counts(right, guess))
    results.add("a", graph([], [0], split="test"), metrics.document_counts(right, right))
    assert results.best("ab", metrics.selection_score) == "b"


@given(gold=procedures(st.just("abcd")), other=procedures(st.just("abcd")))
def test_scores_agree_with_the_independent_scorer(beside_mirror, gold, other):
    independent = runpy.run_path(str(beside_mirror("../tools/score.py")))["score"]
    size = min(len(gold.steps), len(other.steps))
    gold, guess = document(*gold.steps[:size]), document(*other.steps[:size])
    expected = independent(*([json.loads(p.model_dump_json())] for p in (gold, guess)))
    if shared := {
        name: value for name, value in expected.items() if not name.startswith(("chain", "no_box"))
    }:
        found = score_predictions([gold], [guess], "")
        assert {name: found[name] for name in shared} == shared
