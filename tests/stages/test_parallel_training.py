"""Methods trained side by side, by real DVC on a pipeline of shell commands."""

import subprocess
import sys

import pytest
import yaml
from helpers import ROOT, read_yaml

pytestmark = pytest.mark.slow
PIPELINE = "datasets/toy/dvc.yaml"
# Each method waits for a second one to start, so it fails if they run one at a time.
MEET = "timeout 60 sh -c 'until [ $(wc -l < started) -ge 2 ]; do sleep 0.1; done'"


@pytest.fixture
def folder(tmp_path):
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-m", "dvc", "init", "--quiet"], cwd=tmp_path, check=True)
    (tmp_path / PIPELINE).parent.mkdir(parents=True)
    return (tmp_path / PIPELINE).parent


def train(folder, commands, jobs="2"):
    method = {"cmd": "echo ${key} >> started && ${item} && cp examples ${key}"}
    stages = {
        "examples": {"cmd": "echo data > examples", "outs": ["examples"]},
        "train_workflow": {"foreach": commands, "do": method | {"deps": ["examples"], "outs": ["${key}"]}},
    }
    (folder / "dvc.yaml").write_text(yaml.safe_dump({"stages": stages}))
    command = [sys.executable, ROOT / "scripts/train_parallel.py", PIPELINE, jobs]
    return subprocess.run(command, cwd=folder.parents[1], capture_output=True, text=True, check=False)


def started(folder):
    return sorted((folder / "started").read_text().split())


def test_methods_train_together_and_only_while_they_are_outdated(folder):
    commands = {"a": MEET, "b": MEET, "c": "echo learning"}
    run = train(folder, commands)
    assert run.returncode == 0, run.stderr
    assert "\nc | learning\n" in run.stderr
    assert set(read_yaml(folder / "dvc.lock")["stages"]) == {
        "examples",
        *(f"train_workflow@{k}" for k in "abc"),
    }

    assert train(folder, commands | {"c": "true"}).returncode == 0
    assert started(folder) == ["a", "b", "c", "c"]


def test_a_failure_is_named_keeps_finished_work_and_starts_nothing_more(folder):
    run = train(folder, {"a": "true", "b": "false", "c": "true"}, jobs="1")
    assert run.returncode == 1
    assert run.stderr.endswith(f"error: {PIPELINE}:train_workflow@b failed; the cause is above\n")
    assert started(folder) == ["a", "b"]
    assert "train_workflow@a" in read_yaml(folder / "dvc.lock")["stages"]


@pytest.mark.parametrize("jobs", ["0", "two"])
def test_a_bad_count_is_refused_before_any_stage(folder, jobs):
    assert f"error: JOBS={jobs}:" in train(folder, {"a": "true"}, jobs).stderr
    assert not (folder / "examples").exists()
