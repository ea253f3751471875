"""The one bootstrap, and the choice of method that rests on it."""

import csv
import random

import pytest
from helpers import graph
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.intervals import coverage
from stepgraph.core.methods import Method
from stepgraph.evaluation.choice import choose, default_method
from stepgraph.evaluation.comparisons import difference_scores
from stepgraph.evaluation.counts import measure_scores
from stepgraph.evaluation.results import Results
from stepgraph.output.compare.comparison import compare_runs
from stepgraph.project.runs.stored import StoredRun
from stepgraph.tasks.workflow.metrics import summarise


def run(*hits, measure="edge", size=10):
    return [{f"{measure}_hits": n, f"{measure}_gold": size, f"{measure}_predicted": size} for n in hits]


def both(spans, boxes):
    """The first documents have box labels too."""
    boxed = run(*boxes, measure="gmper") + [{}] * (len(spans) - len(boxes))
    return [first | second for first, second in zip(run(*spans, measure="span"), boxed, strict=True)]


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize(("documents", "widest"), [(4, 50), (10, 23), (30, 12)])
def test_intervals_hold_the_truth_about_95_times_in_100(runs, documents, widest):
    share, width = coverage("like edges", runs, documents, trials=150)["ours"]
    assert share >= 0.92 and width < widest


@pytest.mark.parametrize("hits", [[7], [7, 7], [10, 10]])
def test_one_or_two_documents_give_the_whole_range(hits):
    rows = run(*hits) + run(*[0] * 30, size=0)  # Documents with nothing to count add no certainty.
    scores, gain = measure_scores(rows, "edge"), difference_scores([rows], [rows], "edge")
    assert (scores["edge_f1_low"], scores["edge_f1_high"]) == (0, 100)
    assert (gain["edge_f1_low"], gain["edge_f1_high"]) == (-100, 100)


@given(st.lists(st.integers(0, 10), min_size=1, max_size=8) | st.sampled_from([[0] * 5, [10] * 5, [7] * 5]))
def test_an_interval_holds_its_score_has_a_width_and_narrows_with_more_documents(hits):
    few, many = summarise(run(*hits)), summarise(run(*hits) * 25)
    for name in ("edge_f1", "recipe_f1"):
        ends = [few[f"{name}_low"], many[f"{name}_low"], few[name], many[f"{name}_high"], few[f"{name}_high"]]
        ends = [0, *(round(end, 6) for end in ends), 100]
        assert ends == sorted(ends) and 0 < ends[4] - ends[2] < ends[5] - ends[1]


def test_the_reports_and_compare_give_the_same_interval(tmp_path):
    generator, together = random.Random(0), Results(summarise)
    for name in ("old", "new"):
        alone = Results(summarise)
        for number, counts in enumerate(run(*generator.choices(range(11), k=12))):
            alone.add("model", gold := graph([], id=str(-number), split="validation", corpus="own"), counts)
            together.add(name, gold, counts)
        alone.write(tmp_path / name / "reports/starter", "workflow")
    together.write_comparisons(tmp_path, "workflow", ["edge"], {}, {}, {"new": "old"})
    (row,) = csv.DictReader((tmp_path / "workflow_differences.csv").read_text().splitlines())
    runs = (StoredRun(tmp_path / name, "starter") for name in ("old", "new"))
    (score,) = compare_runs(*runs, "validation", []).scores
    assert [f"{end:.1f}" for end in score.interval] == [row["edge_f1_low"], row["edge_f1_high"]]


def test_only_a_lead_beyond_noise_displaces_the_default():
    runs = {"lucky": run(*[8, 3] * 5, 5), "default": run(*[5] * 11)}
    assert choose(runs, "default", ["edge"]) == "default"
    runs |= {"better": run(*[7] * 11), "best": run(*[8] * 11)}
    assert choose(runs, "default", ["edge"]) == "best"
    assert choose({"other": [], "default": []}, "default", ["edge"]) == "default"


@pytest.mark.parametrize(
    ("spans", "boxes", "chosen"),
    [
        (8, [9, 9], "default"),  # Two documents' boxes prove nothing.
        (9, [1, 1], "default"),  # Better spans do not make up for boxes that may be worse.
        (9, [], "challenger"),
        (8, [7] * 12, "challenger"),
        (7, [7] * 12, "default"),
    ],
)
def test_boxes_decide_grounding_where_there_are_any(spans, boxes, chosen):
    runs = {"challenger": both([spans] * 30, boxes), "default": both([8] * 30, [5] * len(boxes))}
    assert choose(runs, "default", ["gmper", "span"]) == chosen


def test_the_method_is_chosen_on_validation_alone():
    results = Results(summarise)
    for split, documents, hits in [("validation", 10, {"a": 2, "b": 8}), ("test", 50, {"a": 8, "b": 2})]:
        for method, counts in zip(hits, run(*hits.values()), strict=True):
            for _ in range(documents):
                results.add(method, graph([], split=split), counts)
    assert results.choose("ab", "a", ["edge"]) == results.choose("ab", "b", ["edge"]) == "b"


@pytest.mark.parametrize(
    ("models", "default"),
    [
        ({"a": "trees", "b": "tracker", "c": "tracker"}, "b"),
        ({"half": "tracker", "tracker": "tracker"}, "tracker"),
        ({"a": "trees", "tracker": "m3"}, "a"),
    ],
)
def test_the_default_is_the_tracker_by_any_name_and_otherwise_the_first(models, default):
    assert default_method({name: Method(model=model) for name, model in models.items()}, "tracker") == default
