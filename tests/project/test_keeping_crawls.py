"""Remotes, restoring and pushing, with real DVC and git. Made-up files stand in for the crawl."""

import json
import shutil
from pathlib import Path

import pytest
from dvc.repo import Repo
from helpers import ROOT
from projects import commit, git

from pipelines.refresh.push import complete_push
from pipelines.restore import name_default_remote, restore_crawl
from stepgraph.core.errors import StepgraphError
from stepgraph.project.doctor import _remote as doctor_remote
from stepgraph.project.remote import SHARED, storage_url
from stepgraph.project.runs.branch import latest_refresh
from stepgraph.project.scaffold import init_project

CRAWL, PIPELINE = "data/web/crawl", "datasets/web/dvc.yaml"
STAGES = {
    "crawl": {
        "cmd": "true",
        "wdir": "../..",
        "params": [{"datasets/web/dataset.yaml": ["sites"]}],
        "outs": [{CRAWL: {"persist": True}}],
    }
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files(project):
    return {path.name: path.read_text() for path in (project / CRAWL).rglob("*") if path.is_file()}


def crawl(project, source="sites/blog", **pages):
    """Add to the crawl, lock it, push it and commit."""
    sites = ["blog"] * source.startswith("sites")
    write(project / CRAWL / source, pages)
    write(project, {PIPELINE: json.dumps({"stages": STAGES})})
    write(project, {"datasets/web/dataset.yaml": json.dumps({"sites": sites})})
    with Repo(str(project)) as repo:
        repo.commit(str(project / PIPELINE), force=True)
        repo.push(str(project / PIPELINE))
    commit(project)


def clone(project, name="clone"):
    git(project.parent, "clone", project, name)
    return project.with_name(name)


def remote(project):
    with Repo(str(project)) as repo:
        return Path(repo.cloud.get_remote().path)


def stored(store, text):
    return [path for path in store.glob("files/md5/??/*") if path.read_text() == text]


def damage(path):
    path.chmod(0o644)
    path.write_text(path.read_text().upper())
    path.chmod(0o444)


def pulled(project):
    with Repo(str(project)) as repo:
        repo.pull(str(project / PIPELINE))
    return files(project)


@pytest.fixture
def upstream(tmp_path):
    """Make a repository with this one's DVC settings, as someone who clones it gets them."""
    folder = tmp_path / "upstream"
    write(folder, {name: (ROOT / name).read_text() for name in (".gitignore", ".dvc/.gitignore")})
    config = "[core]\n    remote = storage\n['remote \"storage\"']\n    url = storage\n"
    write(folder, {".dvc/config": config})
    git(folder, "init")
    commit(folder)
    return folder


@pytest.fixture
def project(upstream):
    name_default_remote(project := clone(upstream, "project"))
    crawl(project, table="first table", photo="a photo")
    return project


def test_this_repository_names_no_remote_that_all_its_clones_would_share():
    assert storage_url((ROOT / ".dvc/config").read_text()) == "storage"


@pytest.mark.parametrize("kind", ["init", "clone", "named clone"])
def test_one_projects_gc_leaves_anothers_data(kind, upstream, tmp_path):
    for name in ("a", "b"):
        init_project(tmp_path / name) if kind == "init" else clone(upstream, name)
        if kind == "named clone":
            name_default_remote(tmp_path / name)
        crawl(tmp_path / name, table=f"table of {name}")
    with Repo(str(tmp_path / "a")) as repo:
        repo.gc(workspace=True, cloud=True)
    assert stored(remote(tmp_path / "b"), "table of b") and git(tmp_path / "b", "status", "--short") == ""
    if kind != "clone":
        assert pulled(clone(tmp_path / "b")) == {"table": "table of b"}


def test_naming_the_remote_takes_along_what_was_pushed(upstream):
    crawl(upstream, table="early table")
    name_default_remote(upstream)
    commit(upstream)
    assert pulled(clone(upstream)) == {"table": "early table"} and not (upstream / ".dvc/storage").exists()


def test_a_project_leaves_the_shared_remote_with_its_own_data_only(upstream):
    config = (upstream / ".dvc/config").read_text().replace("url = storage", f"url = {SHARED}")
    write(upstream, {".dvc/config": config, "dvc.yaml": "{}", "datasets/starter/labels.jsonl": "\n"})
    crawl(upstream, table="first table")
    crawl(upstream, table="second table")
    write(shared := Path(SHARED).expanduser(), {"files/md5/00/" + "0" * 30: "another project's page"})
    before = sorted(shared.rglob("*"))
    assert doctor_remote(upstream).state == "broken"

    init_project(upstream)
    git(upstream, "commit", "-m", "Upgrade")
    assert stored(remote(upstream), "first table") and not stored(remote(upstream), "another project's page")
    assert pulled(clone(upstream)) == {"table": "second table"}
    with Repo(str(upstream)) as repo:
        repo.gc(workspace=True, cloud=True)
    assert sorted(shared.rglob("*")) == before


def test_a_remote_that_the_user_chose_stays(upstream):
    write(upstream, {".dvc/config.local": "['remote \"storage\"']\n    url = ../../mine\n"})
    name_default_remote(upstream)
    assert git(upstream, "status", "--short") == ""


@pytest.mark.parametrize("place", ["its remote", "the shared remote", "a remote that was not committed"])
def test_a_clone_restores_the_crawl(project, place):
    if place == "the shared remote":
        remote(project).rename(Path(SHARED).expanduser())
    elif place != "its remote":
        remote(project).rename(remote(project).with_name("other"))
    restore_crawl(fresh := clone(project), "web")
    assert files(fresh) == files(project)


@pytest.mark.parametrize("fault", [Path.unlink, damage])
def test_a_crawl_that_cannot_be_had_whole_stops_the_run(project, fault):
    fault(*stored(remote(project), "a photo"))
    with pytest.raises(StepgraphError, match="data/web/crawl: the last good crawl is not whole"):
        restore_crawl(fresh := clone(project), "web")
    assert files(fresh) == {}
    (fresh / "datasets/web/dvc.lock").unlink()  # The message gives this way to start again.
    restore_crawl(fresh, "web")


def test_a_crawl_of_no_site_is_restored_or_else_made_again(upstream):
    name_default_remote(upstream)
    crawl(upstream, "starter/host", table="from loopback")
    restore_crawl(first := clone(upstream), "web")
    shutil.rmtree(remote(upstream))
    restore_crawl(second := clone(upstream, "second"), "web")
    assert (files(first), files(second)) == ({"table": "from loopback"}, {})


def test_an_older_or_partial_crawl_gives_way_and_newer_work_does_not(project):
    restore_crawl(other := clone(project), "web")
    crawl(project, table="second table", video="a video")
    git(other, "pull")
    restore_crawl(other, "web")
    assert files(other) == files(project)

    (other / CRAWL / "sites/blog/photo").unlink()
    restore_crawl(other, "web")
    assert files(other) == files(project)

    write(other / CRAWL, {"sites/blog/journal": "a crawl under way"})
    restore_crawl(other, "web")
    assert files(other) == files(project) | {"journal": "a crawl under way"}


def test_the_fetched_refresh_branch_is_continued_and_a_second_history_is_refused(upstream):
    name_default_remote(upstream)
    commit(upstream)
    git(upstream, "switch", "--create", "refresh/web")
    crawl(upstream, table="first table")
    git(upstream, "switch", "-")
    fresh, first = clone(upstream), git(upstream, "rev-parse", "refresh/web")
    head = git(fresh, "rev-parse", "HEAD")
    restore_crawl(fresh, "web")
    assert latest_refresh(fresh, "web", head) == first and files(fresh) == {"table": "first table"}
    assert latest_refresh(fresh, "web", first) is None

    def branch_from(parent):
        made = git(fresh, "commit-tree", "HEAD^{tree}", "-p", parent, "-m", "Refresh")
        git(fresh, "branch", "--force", "refresh/web", made)
        return made

    later = branch_from(first)
    assert latest_refresh(fresh, "web", head) == later
    branch_from(head)
    with pytest.raises(StepgraphError, match="refresh/web and origin/refresh/web hold different histories"):
        latest_refresh(fresh, "web", head)


@pytest.mark.parametrize("fault", [Path.unlink, damage])
def test_a_push_is_completed_from_the_workspace_or_fails(project, fault):
    def spoil():
        for store in (remote(project), project / ".dvc/cache"):
            fault(*stored(store, "a photo"))

    spoil()
    complete_push(project, PIPELINE)
    assert pulled(clone(project)) == files(project)

    spoil()
    (project / CRAWL / "sites/blog/photo").unlink()
    with pytest.raises(StepgraphError, match="data/web/crawl: the remote lacks 1 of its files"):
        complete_push(project, PIPELINE)
