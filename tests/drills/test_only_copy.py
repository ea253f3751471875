"""No command loses a crawl or makes it again. Each drill runs the commands as a user types them."""

import os
import shutil

import pytest
from loopback import status
from projects import BIN, clone_of, commit, git, repro, run
from refreshes import BRANCH, WORKTREE, by_name, crawling_project, refresh

PIPELINE = "datasets/web/dvc.yaml"


@pytest.fixture
def project(tmp_path, site, server, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return crawling_project(tmp_path, site)


def succeeds(result):
    assert result.returncode == 0, result.stdout


def stored_photos(folder, site):
    return [p for p in folder.glob("**/files/md5/??/*") if p.read_bytes() == site.replies["/a.png"]]


def test_a_fresh_clone_restores_the_crawl_and_stops_if_it_is_gone(project, site, tmp_path):
    repro(project, PIPELINE)
    commit(project)
    succeeds(run(project, BIN / "dvc", "push", PIPELINE))
    site.asked()
    clone = clone_of(project, tmp_path / "clone")
    assert repro(clone, PIPELINE) == ["check"] and site.asked() == []
    assert by_name(clone) == by_name(project) and git(clone, "status", "--short") == ""

    shutil.rmtree(clone / "data")
    repro(clone, PIPELINE)
    assert "/p0" not in site.asked() and by_name(clone) == by_name(project)

    shutil.rmtree(tmp_path / "home/.local/share/stepgraph")
    result = run(second := clone_of(project, tmp_path / "second"), BIN / "dvc", "repro", PIPELINE)
    assert result.returncode and "error: data/web/crawl: the last good crawl is not whole" in result.stdout
    assert site.asked() == [] and git(second, "status", "--short") == ""


def test_the_first_refresh_works_under_dvcs_hooks(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    repro(project, PIPELINE)
    commit(project)
    succeeds(run(project, "dvc", "install"))
    succeeds(refresh(project, "2030-01-03"))


def test_a_clone_continues_the_refresh_branch_and_its_remote(project, site, tmp_path):
    succeeds(refresh(project, "2030-01-03"))
    site.asked()
    clone = clone_of(project, tmp_path / "clone")
    succeeds(refresh(clone, "2030-01-10"))
    assert git(clone, "rev-parse", f"{BRANCH}^") == git(project, "rev-parse", BRANCH)
    assert "/p0" not in site.asked()
    assert (clone / ".dvc/config").read_text() == (project / ".dvc/config").read_text()

    git(project, "merge", BRANCH)
    succeeds(run(project, BIN / "dvc", "pull", PIPELINE))
    assert by_name(project) == by_name(project / WORKTREE) and git(project, "status", "--short") == ""


def test_a_file_that_leaves_the_cache_before_the_push_still_reaches_the_remote(project, site, tmp_path):
    with (project / "dvc.yaml").open("a") as file:
        # This stage stands in for a `dvc gc` in the checkout while a refresh runs.
        size = len(site.replies["/a.png"])
        file.write(f"  lose:\n    cmd: find '{project}/.dvc/cache' -size {size}c -delete\n")
        file.write("    wdir: ${root}\n    deps: ['data/${name}/crawl']\n")
    commit(project)
    succeeds(refresh(project, "2030-01-03"))
    assert len(stored_photos(tmp_path / "home", site)) == 1


def test_the_worktrees_crawl_survives_when_it_is_the_only_copy(project, site, tmp_path):
    succeeds(refresh(project, "2030-01-03"))
    for folder in (project / ".dvc/cache", tmp_path / "home/.local/share/stepgraph"):
        shutil.rmtree(folder)
    site.asked()
    succeeds(refresh(project, "2030-01-10"))
    assert "/a.png" not in site.asked() and len(stored_photos(tmp_path / "home", site)) == 1


def test_an_unfinished_refresh_keeps_its_crawl_when_the_project_moves(project, site, tmp_path):
    (blocked := tmp_path / "home/.local/share/stepgraph").parent.mkdir(parents=True, exist_ok=True)
    blocked.touch()
    assert "dvc push failed" in refresh(project, "2030-01-03").stdout
    blocked.unlink()
    site.replies = dict.fromkeys(site.replies, status(410))
    succeeds(refresh(moved := project.rename(tmp_path / "moved"), "2030-01-03"))
    assert len(list((moved / WORKTREE).glob("data/web/crawl/sites/blog/media/*"))) == 1
