"""`compare` gives no verdict on stale results. Real DVC writes the lock, of a small stand-in pipeline."""

import json
import shutil
import sys

import pytest
from helpers import ROOT, assert_one_error, cli, document, picture
from projects import BIN, commit, edit_yaml, git, run

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Step
from stepgraph.project.runs.staleness import refuse_stale
from stepgraph.project.runs.stored import StoredRun
from stepgraph.storage.jsonl import write_jsonl

DATASET = "datasets/starter/dataset.yaml"
LABELS = "datasets/starter/labels.jsonl"
FILES = {
    "dvc.yaml": """
vars: [datasets/starter/dataset.yaml, {name: starter, python: PYTHON}]
stages:
  check:
    cmd: "true"
    params: [params.yaml: null]
  fingerprint:
    foreach: ${corpora}
    do:
      cmd: ${python} -m stages.fingerprint ${name} ${key}
      outs: ["data/${name}/inputs/corpus-${key}.txt"]
  assemble:
    cmd: mkdir -p data/starter/assemble && cp datasets/${name}/labels.jsonl data/starter/assemble/labelled
    deps: ["datasets/${name}/labels.jsonl"]
    outs: ["data/${name}/assemble"]
  train:
    foreach: ${workflow_methods}
    do:
      cmd: mkdir -p models/starter/${key} && grep depth params.yaml > models/starter/${key}/weights
      deps: ["data/${name}/assemble/labelled", src/stepgraph/workflow]
      params: ["train.${key}", "datasets/${name}/dataset.yaml": ["workflow_methods.${key}"]]
      outs: ["models/${name}/${key}"]
  evaluate:
    cmd: mkdir -p reports/starter && cp scores/* reports/starter
    deps: ["models/${name}"]
    outs:
      - reports/${name}/workflow.json: {cache: false}
      - reports/${name}/workflow_counts.csv: {cache: false}
""".replace("PYTHON", json.dumps(f"env PYTHONPATH='{ROOT}/src:{ROOT}' '{sys.executable}'")),
    "params.yaml": """
compute: {device: auto}
refresh: {retries: 2}
train:
  unused: {size: 1}
  chain: {}
  trees:
    depth: 5
    odd: {rate: 2e-5, language: no, day: "2026-12-25", file: null, empty: "", of: [1, {a: true}], b: "a: b"}
    limit: .inf
""",
    DATASET: (ROOT / DATASET).read_text(),
    LABELS: "\n",
    "src/stepgraph/workflow/model.py": "",
    "src/stepgraph/workflow/model/café.py": "windows = True\r\n",
    "scores/workflow.json": '{"trees": {}}',
    "scores/workflow_counts.csv": "method,split,id,edge_hits,edge_gold,edge_predicted\n"
    "trees,validation,a,1,2,2\n",
    ".gitignore": "/data/\n/models/\n__pycache__\n",
    ".dvcignore": (ROOT / ".dvcignore").read_text(),
    ".dvc/config": "[core]\nanalytics = false\ncheck_update = false\n",
    ".dvc/.gitignore": "/tmp\n/cache\n",
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def dvc_repro(folder, *stages):
    result = run(folder, BIN / "dvc", "repro", *stages)
    assert result.returncode == 0, result.stdout


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stale")
    for name, text in FILES.items():
        write(folder / name, text)
    edit_yaml(folder / DATASET, "workflow_methods", {name: {"model": name} for name in ("chain", "trees")})
    edit_yaml(folder / DATASET, "corpora", {"own": "own.jsonl"})
    edit_yaml(folder / DATASET, "predict_with", {})
    picture(folder / "a.png")
    write_jsonl([document(Step(text="Stir.", images=[str(folder / "a.png")]))], folder / "own.jsonl")
    git(folder, "init")
    dvc_repro(folder)
    commit(folder)
    return folder


@pytest.fixture
def project(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "project")


def workspace_and_commit(project):
    write(project / "notes.txt", str(git(project, "rev-parse", "HEAD")))
    commit(project)
    return StoredRun(project, "starter"), StoredRun(project, "starter", git(project, "rev-parse", "HEAD"))


def assert_stale(project, cause):
    for stored in workspace_and_commit(project):
        with pytest.raises(StepgraphError, match=f"no verdict.* in {stored}: .*{cause}.*`make run`"):
            refuse_stale(stored)


def test_an_edit_without_a_rerun_gets_no_verdict(project):
    assert "within noise: trees" in cli("compare", "HEAD", cwd=project).stdout
    edit_yaml(project / "params.yaml", "train.trees.depth", 2)
    result = cli("compare", "HEAD", cwd=project)
    assert_one_error(result, "train.trees.depth changed in params.yaml", "Run `make run`")
    assert result.stdout == ""


def test_a_stale_commit_is_refused_and_the_one_with_the_run_is_named(project):
    good = git(project, "rev-parse", "--short=7", "HEAD")
    edit_yaml(project / "params.yaml", "train.trees.depth", 2)
    commit(project)
    git(project, "checkout", good, "--", "params.yaml")
    assert_one_error(cli("compare", "HEAD", cwd=project), "train.trees.depth", f"or compare {good}")


@pytest.mark.parametrize(
    ("file", "key", "value", "cause"),
    [
        ("params.yaml", "train.chain", {"seed": 1}, "train.chain.seed changed"),
        ("params.yaml", "train.trees.odd.of", [1, {"a": False}], "odd.of changed"),
        ("params.yaml", "train.trees.odd.empty", None, "odd.empty changed"),
        ("params.yaml", "train.trees", {"depth": 5}, "odd.rate changed"),
        (DATASET, "workflow_methods.trees.depth", 1, "workflow_methods.trees.depth changed"),
        (DATASET, "workflow_methods.unused", {"model": "m3"}, "train@unused has not run"),
        ("dvc.yaml", "stages.evaluate.cmd", "true", "the command of evaluate changed"),
    ],
)
def test_a_changed_setting_is_named(project, file, key, value, cause):
    edit_yaml(project / file, key, value)
    assert_stale(project, cause)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (LABELS, "labels.jsonl changed"),
        ("src/stepgraph/workflow/model.py", "src/stepgraph/workflow changed"),
        ("src/stepgraph/workflow/new.py", "src/stepgraph/workflow changed"),
        ("reports/starter/workflow_counts.csv", "workflow_counts.csv changed"),
    ],
)
def test_a_changed_file_is_named(project, file, cause):
    write(project / file, "{}\n")
    assert_stale(project, cause)


@pytest.mark.parametrize("file", ["reports/starter/workflow_counts.csv", "dvc.lock"])
def test_a_run_that_stopped_inside_a_stage_is_stale(project, file):
    (project / file).unlink()  # DVC deletes a stage's outs before it runs, and writes the lock after.
    assert_stale(project, "(counts.csv changed|has not run)")


@pytest.mark.slow
def test_a_run_that_stopped_between_two_stages_is_stale(project):
    edit_yaml(project / "params.yaml", "train.trees.depth", 2)  # The new model has the same size.
    write(project / LABELS, " ")
    dvc_repro(project, "--single-item", "train@trees", "assemble")
    assert_stale(project, "since data/starter/assemble/labelled changed.*evaluate has not run since models")


@pytest.mark.parametrize("corpora", [3, ["own"], {"own": None}])
def test_a_bad_list_of_corpora_does_not_hide_what_is_stale(project, corpora):
    edit_yaml(project / DATASET, "corpora", corpora)
    write(project / LABELS, " ")
    assert_stale(project, "labels.jsonl changed")


def test_an_edited_corpus_makes_the_workspace_stale(project):
    write_jsonl([document("Whisk.")], project / "own.jsonl")
    with pytest.raises(StepgraphError, match=r"own\.jsonl changed"):
        refuse_stale(StoredRun(project, "starter"))


def test_what_changes_no_score_is_not_stale_even_without_the_data(project):
    for key in ("compute.device", "refresh.retries", "train.unused.size"):
        edit_yaml(project / "params.yaml", key, 9)
    edit_yaml(project / DATASET, "description", "Another.")
    write(project / "params.yaml", (project / "params.yaml").read_text() + "# A comment.\n")
    write(project / "src/stepgraph/workflow/__pycache__/model.pyc", "")
    write(project / "src/stepgraph/cli.py", "")
    for folder in ("data", "models", ".dvc/cache"):
        shutil.rmtree(project / folder)
    old, new = workspace_and_commit(project)
    assert cli("compare", f"{new.commit}~1", new.commit, cwd=project).returncode == 0
    refuse_stale(old)


def test_a_removed_method_that_stays_in_the_lock_is_not_stale(project):
    edit_yaml(project / DATASET, "workflow_methods", {"chain": {"model": "chain"}})
    edit_yaml(project / "params.yaml", "train.trees.depth", 2)
    for stored in workspace_and_commit(project):
        refuse_stale(stored)


def test_a_linked_library_is_checked_in_the_workspace_and_not_missed_in_a_commit(project, tmp_path):
    git(project, "rm", "-r", "--cached", "src")
    (project / "src/stepgraph").rename(tmp_path / "installed")
    (project / "src/stepgraph").symlink_to(tmp_path / "installed")
    write(project / ".gitignore", FILES[".gitignore"] + "/src/stepgraph\n")
    workspace, committed = workspace_and_commit(project)
    refuse_stale(workspace)
    write(tmp_path / "installed/workflow/model.py", "upgraded = True")
    refuse_stale(committed)
    with pytest.raises(StepgraphError, match="src/stepgraph/workflow changed"):
        refuse_stale(workspace)


@pytest.mark.parametrize("file", ["dvc.lock", "dvc.yaml"])
@pytest.mark.parametrize("text", ["<<<<<<< HEAD\nstages: {\n", "stages: [1]"])
def test_a_damaged_pipeline_file_is_named(project, file, text):
    write(project / file, text)
    with pytest.raises(StepgraphError, match=f"^{file}.* in the workspace"):
        refuse_stale(StoredRun(project, "starter"))
