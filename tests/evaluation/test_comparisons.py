import pytest
from helpers import ROOT, graph, read_yaml

from reports import table_under
from stepgraph.core.errors import StepgraphError
from stepgraph.core.methods import group_by_seed
from stepgraph.evaluation.comparisons import difference_scores, mean_scores
from stepgraph.evaluation.results import Results
from stepgraph.project.dataset import Dataset
from stepgraph.project.methods import checked_settings
from stepgraph.tasks.workflow.metrics import summarise
from stepgraph.tasks.workflow.report.section import section


def run(*hits, predicted=10):
    return [{"edge_hits": n, "edge_gold": 10, "edge_predicted": predicted} for n in hits]


def dataset(**methods):
    return Dataset(**read_yaml(ROOT / "datasets/public/dataset.yaml") | {"workflow_methods": methods})


def test_seeds_are_averaged_and_documents_resampled():
    scores = mean_scores([run(2, 8) * 50, run(4, 10) * 50], "edge")
    # The documents' means are 30 and 90, so the standard error of 100 of them is 3.
    expected = {"edge_f1": 60, "edge_f1_low": 54, "edge_f1_high": 66}
    assert scores == pytest.approx(expected | {"edge_f1_worst": 50, "edge_f1_best": 70}, abs=0.3)


def test_pairing_finds_a_steady_gain_that_the_documents_spread_would_hide():
    better, worse = run(2, 5, 9) * 4, run(1, 4, 8) * 4
    gain = difference_scores([better], [worse], "edge")
    assert gain == pytest.approx({"edge_f1": 10, "edge_f1_low": 8.1, "edge_f1_high": 11.9}, abs=0.1)
    assert mean_scores([better], "edge")["edge_f1_low"] < mean_scores([worse], "edge")["edge_f1"]
    assert difference_scores([run(2)], [run(1)], "far_edge") == {}


def test_a_comparison_with_an_unknown_method_is_refused():
    definition = dataset(a={"model": "t1", "against": "b"})
    with pytest.raises(StepgraphError, match=r"workflow_methods\.a\.against: 'b' is not"):
        checked_settings(definition, read_yaml(ROOT / "params.yaml"), "dataset.yaml")


def test_the_reports_tables(tmp_path):
    methods = dataset(
        both={"model": "m1", "against": "text"},
        text={"model": "t1"},
        ours={"model": "tracker"},
        again={"model": "tracker", "seed": 1},
    ).methods["workflow"]
    seeds, results = group_by_seed(methods), Results(summarise)
    assert seeds == {"both": ["both"], "text": ["text"], "ours": ["ours", "again"]}
    for name, hits in {"chain": 1, "both": 3, "text": 4, "ours": 5, "again": 4}.items():
        results.add(name, graph([], split="test", corpus="a|b"), *run(hits, predicted=5))
    results.write(tmp_path, "workflow")
    results.write_comparisons(
        tmp_path, "workflow", ["edge"], seeds, dict.fromkeys(seeds, 7), {"both": "text"}
    )

    (tmp_path / "workflow_calibration.csv").write_text("band\n")
    report = section(tmp_path, methods, "ours")
    assert table_under("Workflow on test", report)[0][0] == r"a\|b"
    ours = table_under("Means over seeds, on test", report)[2]
    assert ours[2:] == ["ours", "7", "2", "60.0 (0.0-100.0)", "53.3", "66.7"]
    assert table_under("Paired differences, on test", report)[0][2:] == [
        "both",
        "text",
        "-13.3 (-100.0 to 100.0)",
    ]
