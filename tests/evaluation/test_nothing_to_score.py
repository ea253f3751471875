"""Where there is nothing to score, no score is given."""

import pytest
import torch
from helpers import ROOT, assert_one_error, cli, document, graph, mention, write_lines

from reports import table_under
from stages._run import Run
from stages.train_workflow import main as train_workflow
from stepgraph.core.errors import StepgraphError
from stepgraph.core.methods import Method
from stepgraph.core.procedure import Step
from stepgraph.evaluation.comparisons import difference_scores, mean_scores
from stepgraph.evaluation.results import Results
from stepgraph.output.compare.comparison import compare_runs
from stepgraph.output.compare.text import describe
from stepgraph.output.papers import mm_res
from stepgraph.output.papers.runs import Runs
from stepgraph.output.report.charts import curves
from stepgraph.project.gate.checks import checks
from stepgraph.project.gate.settings import RefreshSettings
from stepgraph.project.runs.stored import StoredRun
from stepgraph.storage.tables import write_table
from stepgraph.tasks.grounding import metrics as grounding
from stepgraph.tasks.scoring import score_predictions
from stepgraph.tasks.workflow import metrics as workflow
from stepgraph.tasks.workflow.task import WORKFLOW
from stepgraph.training.loop import fit

TEXT = "Crack the egg"


def counts(hits, gold, predicted, measure="edge"):
    return {f"{measure}_hits": hits, f"{measure}_gold": gold, f"{measure}_predicted": predicted}


def labelled(edges, entities):
    found = [mention(TEXT, "egg", boxes=[(0, 0, 1, 1)])] if entities else None
    return document(
        *(Step(text=TEXT, images=["/a.jpg"], entities=found, after=a if edges else None) for a in ([], [0]))
    )


def stored(folder, *documents, split="validation"):
    results = Results(workflow.summarise)
    for number, row in enumerate(documents):
        results.add("model", graph([], id=f"doc{number}", split=split, corpus="own"), row)
    results.write(folder / "reports/starter", "workflow")
    write_lines(folder / "reports/starter/chosen.json", {"workflow": "model"})
    return StoredRun(folder, "starter")


def test_training_without_validation_logs_no_score_and_keeps_the_last_epoch(capsys):
    network, weights = torch.nn.Linear(1, 1), []

    def validate():
        weights.append(network.weight.item())
        return workflow.selection_score([])

    optimiser = torch.optim.SGD(network.parameters(), 0.1)
    fit(network, optimiser, [torch.ones(1)], lambda x: network(x).sum(), validate, 3, 0)
    log = capsys.readouterr().err
    assert "epoch 3/3: loss" in log and "F1" not in log
    assert network.weight.item() == weights[-1] != weights[0]


def test_the_curve_of_training_without_validation_is_empty(tmp_path, monkeypatch, capsys):
    for name in ("params.yaml", "datasets"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    run = Run("starter", "chain")
    write_table([graph([], [0], split="train")], run.data / "examples/workflow/procedures.parquet")
    train_workflow(run)
    assert (run.reports / "curves/workflow_chain.csv").read_text() == "round,validation_f1\n"
    assert curves(run.reports, WORKFLOW, ["chain"]) == [] and "warning" not in capsys.readouterr().err


def test_validation_without_boxes_is_scored_on_its_spans_alone():
    assert grounding.selection_score([counts(1, 5, 5, "span")]) == 20


def test_there_is_no_precision_without_predictions_and_no_recall_without_gold():
    silent, needless = workflow.summarise([counts(0, 3, 0)]), workflow.summarise([counts(0, 0, 3)])
    assert silent["edge_recall"] == silent["edge_f1"] == needless["edge_precision"] == 0
    assert not [name for name in silent if "precision" in name] + [n for n in needless if "recall" in n]
    assert workflow.summarise([counts(1, 2, 2), counts(0, 0, 0), counts(0, 2, 0)])["recipe_precision"] == 50


def test_a_run_that_counted_nothing_is_in_no_mean_or_difference():
    nothing, wrong = [counts(0, 0, 0)], [counts(0, 0, 1)]
    assert mean_scores([nothing, wrong], "edge") == difference_scores([nothing], [wrong], "edge") == {}


def test_the_report_averages_no_missing_score():
    runs = {"t1": {"a": counts(0, 2, 0)}, "t2": {"a": counts(1, 2, 2)}}
    report = mm_res.section(Runs({name: Method(model=name) for name in runs}, runs), [], "t1")
    assert table_under("Its text rows, on all 1 test documents", report)[1][1:10] == ["", "0.0", "0.0"] * 3


def test_the_gate_sees_no_fall_from_a_score_for_nothing(tmp_path):
    last, run = stored(tmp_path / "last", counts(0, 0, 0)), stored(tmp_path / "run", counts(0, 0, 1))
    assert checks(last, run, RefreshSettings()) == []


def test_compare_shows_no_score_for_a_document_with_nothing_to_count(tmp_path):
    old = stored(tmp_path / "old", counts(1, 2, 2), counts(0, 0, 0))
    new = stored(tmp_path / "new", counts(1, 2, 2), counts(0, 0, 1))
    lines = describe(compare_runs(old, new, "validation", []), markdown=False).splitlines()
    assert [line.split()[3:] for line in lines if line.startswith("doc1")] == [["0.0", "-10.00"]]


def test_compare_gives_no_verdict_without_documents(tmp_path):
    run = stored(tmp_path, counts(1, 2, 2), split="test")
    with pytest.raises(StepgraphError, match=r"no verdict.* validation documents"):
        compare_runs(run, run, "validation", [])


@pytest.mark.parametrize(
    ("edges", "entities", "measures"),
    [(True, False, {"edge", "recipe"}), (False, True, {"span", "gmper", "boxed"})],
)
def test_score_leaves_out_a_task_that_is_not_predicted(edges, entities, measures):
    scores = score_predictions([labelled(True, True)], [labelled(edges, entities)], "")
    assert {name.split("_")[0] for name in scores} == measures
    assert all(scores[f"{measure}_f1"] == 100 for measure in measures)


def test_score_counts_a_step_that_is_left_out_of_a_predicted_task():
    predicted = labelled(True, True)
    predicted.steps[1].entities = predicted.steps[1].after = None
    scores = score_predictions([labelled(True, True)], [predicted], "")
    assert (scores["span_recall"], scores["edge_recall"]) == (50, 0)


def test_score_refuses_a_file_that_predicts_only_what_has_no_labels(tmp_path):
    gold = write_lines(tmp_path / "gold.jsonl", labelled(True, False).model_dump_json())
    predicted = write_lines(tmp_path / "spans.jsonl", labelled(False, True).model_dump_json())
    assert_one_error(cli("score", gold, predicted), "spans.jsonl", "predicts nothing that has gold labels")
