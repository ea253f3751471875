"""What runs again after a change to the settings, and that it gives the same bytes."""

import re
import sys

import pytest
from helpers import assert_one_error, cli
from projects import BIN, edit_yaml, failed_repro, repro, results, run

pytestmark = pytest.mark.slow


@pytest.fixture
def project(starter_copy):
    return starter_copy


def test_a_second_run_does_nothing(project):
    assert repro(project) == []


def test_a_grounding_param_reruns_only_grounding_and_shows_in_the_diff(project):
    edit_yaml(project / "params.yaml", "train_grounding.ranker.epochs", 1)
    assert "train_grounding.ranker" in run(project, sys.executable, "scripts/check_lock.py").stdout
    assert_one_error(cli("compare", "HEAD", cwd=project), "train_grounding.ranker.epochs", "`make run`")
    assert repro(project, "train_grounding@ranker") == ["check", "train_grounding@ranker"]
    assert_one_error(cli("compare", "HEAD", cwd=project), "evaluate_grounding has not run", "`make run`")
    assert repro(project) == ["evaluate_grounding", "predict", "report"]
    edit_yaml(project / "params.yaml", "compute.device", "cpu")
    diff = run(project, BIN / "dvc", "metrics", "diff").stdout
    assert "ranker.test.starter" in diff and "workflow.json" not in diff
    compared = cli("compare", "HEAD", cwd=project).stdout
    assert re.search(r"train_grounding.ranker.epochs +12 +1\n", compared) and "span_f1" in compared
    assert run(project, BIN / "dvc", "plots", "diff").returncode == 0
    assert "grounding_ranker" in (project / "dvc_plots/index.html").read_text()


@pytest.mark.parametrize(
    ("file", "key", "value", "cause"),
    [
        ("params.yaml", "features.precision", "half", "features: precision: .*'bfloat16', not 'half'"),
        ("params.yaml", "train_grounding.seqgmper.epoch", 2, "train_grounding.seqgmper: epoch: unknown key"),
        ("datasets/starter/dataset.yaml", "workflow_methods.m3.model", "m9", "unknown model 'm9'"),
    ],
)
def test_a_bad_setting_stops_the_run_before_any_result_is_lost(project, file, key, value, cause):
    edit_yaml(project / file, key, value)
    assert re.match(f"error: {file}: .*{cause}", failed_repro(project))


def test_running_again_with_no_prefect_server_gives_the_same_bytes(project, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    before = results(project)
    stages = [
        "render",
        "crawl",
        "keyframes",
        "train_workflow@m3",
        "train_workflow@tracker",
        "train_grounding",
    ]
    repro(project, "--force", "--single-item", *stages)
    assert results(project) == before
