"""The refresh, through real Prefect, DVC and git. The tests tell one story, so they run in order."""

import os
import re
import socket
import subprocess
import sys
import time
from datetime import date

import pytest
import requests
from loopback import Server
from projects import BIN, commit, edit_yaml, git, repro, run
from refreshes import BRANCH, WORKTREE, blog, by_name, committed, pulled, refresh, web_project
from websites import publish

from stepgraph.core.files import file_digest


@pytest.fixture(scope="module")
def site():
    with Server() as server:
        yield server


@pytest.fixture(scope="module")
def project(tmp_path_factory, site):
    return web_project(tmp_path_factory.mktemp("refresh"), site)


def checkout(project):
    """All that the user sees."""
    hidden = (".git", ".dvc", "__pycache__")
    files = (
        p for p in project.rglob("*") if p.is_file() and not set(p.relative_to(project).parts) & set(hidden)
    )
    return (
        git(project, "rev-parse", "HEAD"),
        git(project, "status", "--short"),
        {p: file_digest(p) for p in files},
    )


def ask(api, kind):
    try:
        return requests.post(f"{api}/{kind}/filter", json={}, timeout=30).json()
    except requests.ConnectionError:
        return []


def test_the_schedule_fires_and_leaves_a_commit_and_an_artifact(project, tmp_path):

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The sixth field is seconds, so more runs fall due while the first is under way.
    edit_yaml(project / "params.yaml", "refresh.schedule", "* * * * * 0,30")
    commit(project)
    (project / "notes.txt").write_text("work in progress")
    before, api = checkout(project), f"http://127.0.0.1:{port}/api"
    command = [sys.executable, "-m", "pipelines.refresh", "serve", "--port", str(port)]
    environment = os.environ | {"PREFECT_HOME": str(tmp_path), "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=project, env=environment, stdout=log, stderr=log) as serving,
    ):
        try:
            deadline, ended = time.monotonic() + 900, []
            while not ended and serving.poll() is None and time.monotonic() < deadline:
                time.sleep(2)
                runs = [own for own in ask(api, "flow_runs") if own["deployment_id"]]
                ended = [own for own in runs if own["state_type"] in ("COMPLETED", "FAILED", "CRASHED")]
            artifacts, tasks = (
                ask(api, "artifacts"),
                {own["name"].rpartition("-")[0] for own in ask(api, "task_runs")},
            )
        finally:
            serving.terminate()
    assert [(own["state_type"], own["auto_scheduled"]) for own in ended] == [("COMPLETED", True)], (
        tmp_path / "log"
    ).read_text()
    message = git(project, "log", "-1", "--format=%B", BRANCH)
    assert re.match(r"Refresh web as of \d{4}-\d\d-\d\d\n", message) and artifacts[0]["data"] in message
    assert re.search(r"\| predict.documents +\| +\| 4 ", message)
    assert {"crawl", "train_grounding@tagger", "report", "push"} <= tasks
    assert git(project, "rev-parse", f"{BRANCH}^") == before[0] and checkout(project) == before
    assert committed(project, "keyframes")["kept"] == 2


def test_a_fresh_clone_pulls_the_same_results_and_computes_nothing(project):
    clone = project.with_name("clone")
    assert pulled(project, clone) == by_name(project / WORKTREE)
    (clone / ".venv").symlink_to(BIN.parent)
    assert repro(clone, "datasets/web/dvc.yaml") == ["fingerprint@own"]  # it only looks for changes


def later(days):
    return str(date.fromordinal(date.today().toordinal() + days))


def test_a_changed_layout_shuts_the_gate(project, site, server):
    good = git(project, "rev-parse", BRANCH)
    pages = {f"/p{n}": "<div class='new-design'><p>Chop the onions.</p></div>" for n in (1, 2, 3)}
    publish(
        site,
        {"/p0": site.replies["/p0"]} | pages,
        p0="2026-01-01",
        **{f"p{n}": "2027-02-02" for n in (1, 2, 3)},
    )
    remote = sorted(project.with_name("remote").rglob("*"))
    result = refresh(project, later(7))
    assert result.returncode == 1
    error = result.stdout.splitlines()[-1]
    assert "the gate is shut" in error
    assert "among the 3 new or changed fell from 100 to 0" in error
    assert (
        git(project, "rev-parse", BRANCH) == good and sorted(project.with_name("remote").rglob("*")) == remote
    )
    assert "stages.train_" not in result.stdout  # a crawl that adds no label retrains nothing


def test_the_next_refresh_starts_from_the_last_good_crawl_and_takes_in_the_users_commits(
    project, site, server
):
    good = git(project, "rev-parse", BRANCH)
    commit(project)
    blog(site, project.parent, pages=5)
    site.asked()
    assert refresh(project, later(14)).returncode == 0
    assert sorted(site.asked()) == ["/4.png", "/p4", "/robots.txt", "/sitemap.xml"]
    assert git(project, "log", "-1", "--format=%P", BRANCH).split() == [
        good,
        git(project, "rev-parse", "HEAD"),
    ]
    message = git(project, "log", "-1", "--format=%B", BRANCH)
    assert re.search(r"procedures kept +\| 4 +\| 5 +\| ok", message) and "edge F1 on 1 validation" in message


def test_a_second_refresh_and_a_checked_out_branch_are_refused(project, server):
    from pipelines.refresh.worktree import only_refresh

    with only_refresh(project):
        assert refresh(project, later(21)).stdout.endswith("another refresh is running\n")
    git(project, "switch", BRANCH)
    assert (
        "refresh/web: is checked out"
        in run(project, sys.executable, "-m", "pipelines.refresh", "serve").stdout
    )
