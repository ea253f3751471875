"""Fixtures for tests that run a real pipeline: one Prefect server, and one cold run of a small starter."""

import json
import os
import shutil
from pathlib import Path

import pytest
import requests
from filelock import FileLock
from projects import commit, copy_project, edit_yaml, environment, prefect_process, repro

PROJECT = "my project"
HOWTOS = [
    "paper-pinwheel",
    "stuffed-marrow",
    "shakshuka-with-toast",
    "cardboard-rocket",
    "cinnamon-toast",
    "brew-iced-tea",
]
QUICK_TRAINING = {
    "train_workflow.trees.trees": 20,
    "train_workflow.m3.epochs": 1,
    "train_workflow.tracker.encoders": {"minilm": 2},
    "train_workflow.tracker.networks": 1,
    "train_grounding.seqgmper.epochs": 1,
    "train_grounding.ranker.encoders": {"minilm": 2},
    "train_grounding.ranker.epochs": 12,
}


@pytest.fixture(scope="session")
def prefect_address():
    """Start one server for the session, which saves each flow the time to start one."""
    with prefect_process() as address:
        yield address


@pytest.fixture
def server(prefect_address, monkeypatch):
    """Make the test's flows report to the session's server."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_address)
    return prefect_address


@pytest.fixture(scope="session")
def cold_run(request, tmp_path_factory):
    """Return a folder with the committed run, its cache, its Prefect tasks and its stages' traces.

    All of xdist's workers share it, so no test may change it. To keep it between sessions while you debug a
    test, name a new folder in STEPGRAPH_TEST_RUN.
    """
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = Path(os.environ.get("STEPGRAPH_TEST_RUN") or base / "cold-run")
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            run_starter(folder, request.getfixturevalue("prefect_address"))
    assert (folder / "tasks.json").exists(), f"the cold run in {folder} failed"
    return folder


def run_starter(folder, address):
    (folder / "traces").mkdir(parents=True)
    copy_project(project := folder / PROJECT, HOWTOS)
    for key, value in QUICK_TRAINING.items():
        edit_yaml(project / "params.yaml", key, value)
    tracer = shutil.copy(Path(__file__).with_name("stage_tracer.py"), project / "src/sitecustomize.py")
    earlier = {task["id"] for task in prefect_tasks(address)}
    with environment(PREFECT_API_URL=address, STEPGRAPH_CACHE=folder / "cache", TRACES=folder / "traces"):
        repro(project)
    tracer.unlink()
    commit(project)
    tasks = [task for task in prefect_tasks(address) if task["id"] not in earlier]
    (folder / "tasks.json").write_text(json.dumps(tasks))


def prefect_tasks(address):
    newest_first = {"sort": "EXPECTED_START_TIME_DESC"}
    return requests.post(f"{address}/task_runs/filter", json=newest_first, timeout=30).json()


@pytest.fixture(scope="session")
def starter(cold_run):
    """Return the cold run's project, for tests that only read it."""
    return cold_run / PROJECT


@pytest.fixture
def starter_copy(cold_run, tmp_path_factory, monkeypatch):
    """Yield a copy of the cold run's project, with a copy of its warm cache."""
    folder = shutil.copytree(cold_run, tmp_path_factory.mktemp("copy"), symlinks=True, dirs_exist_ok=True)
    monkeypatch.setenv("STEPGRAPH_CACHE", str(folder / "cache"))
    yield folder / PROJECT
    shutil.rmtree(folder)
