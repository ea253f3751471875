"""`stepgraph compare`, in a repository that holds only reports."""

import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from helpers import ROOT, assert_one_error, cli, graph
from markdown_it import MarkdownIt
from projects import commit, git

from stepgraph.evaluation.comparisons import gain, verdict
from stepgraph.evaluation.results import Results
from stepgraph.tasks.workflow.metrics import document_counts, summarise

NASTY = "=a|b <img src=x> [c](d) **e**"


def write_run(folder, shuffled=(), documents=30, rate=0.1):
    """A model that is right, but for the splits in which it gives each document another's graph."""
    rng, results = random.Random(0), Results(summarise)
    for split in ("validation", "test"):
        graphs = [[[], *([rng.randrange(j)] for j in range(1, 8))] for _ in range(30)]
        for number, after in enumerate(graphs[:documents]):
            gold = graph(*after, id=f"{NASTY} {number}", split=split, corpus="own")
            guess = graph(*graphs[number - (split in shuffled)])
            results.add("model", gold, document_counts(gold, guess))
            results.add("steady", gold, document_counts(gold, gold))
    results.write(folder / "reports/starter", "workflow")
    (folder / "params.yaml").write_text(f"train:\n  rate: {rate}\n  size: 3\n")


@pytest.fixture
def repository(tmp_path):
    git(tmp_path, "init")
    write_run(tmp_path)
    commit(tmp_path)
    return tmp_path


def test_shuffled_predictions_are_worse_and_going_back_is_better(repository):
    write_run(repository, ["validation"], rate=0.2)
    result = cli("compare", "HEAD", cwd=repository / "reports")
    assert result.returncode == 3 and re.search(r"model +edge_f1 +30 +100\.0 .* worse", result.stdout)
    assert re.search(r"train\.rate +0\.1 +0\.2", result.stdout) and "train.size" not in result.stdout
    assert "within noise: steady" in result.stdout and NASTY in result.stdout
    assert cli("compare", "HEAD", "--method", "steady", cwd=repository).returncode == 0
    commit(repository)
    shutil.rmtree(repository / "reports")
    result = cli("compare", "HEAD", "HEAD~1", cwd=repository)
    assert result.returncode == 0 and "better" in result.stdout


def test_the_test_split_is_shown_only_when_asked_for(repository):
    write_run(repository, ["test"])
    result = cli("compare", "HEAD", cwd=repository)
    assert result.returncode == 0 and "edge_f1" not in result.stdout
    assert cli("compare", "HEAD", "--split", "test", cwd=repository).returncode == 3


def test_markdown_says_that_the_documents_differ_and_keeps_ids_as_text(repository):
    write_run(repository, ["validation"], documents=20)
    html = MarkdownIt("js-default", {"html": True}).render(
        cli("compare", "HEAD", "--markdown", cwd=repository).stdout
    )
    assert "10 left and 0 came. The verdicts are on the 20" in html
    assert "<td>=a|b &lt;img src=x&gt; [c](d) **e** " in html


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nope"], "no such commit"),
        (["HEAD", "--dataset", "web"], "no scores"),
        (["HEAD", "--method", "x"], "steady"),
    ],
)
def test_bad_input_gets_one_line(repository, arguments, cause):
    assert_one_error(cli("compare", *arguments, cwd=repository), cause)


def test_equally_good_models_differ_about_one_time_in_twenty():
    from benchmarks.compare import false_alarms

    assert 0.02 <= false_alarms(documents=30, trials=200) <= 0.08


def test_a_few_documents_prove_nothing():
    counts = np.array([[[9, 9, 9], [0, 9, 9]]] * 3)
    assert verdict(counts, gain(counts)) == "within noise"


def test_the_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint, which conda-forge has")
    assert subprocess.run(["actionlint", ROOT / ".github/workflows/compare.yml"]).returncode == 0
