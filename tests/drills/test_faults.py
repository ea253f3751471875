"""After each fault, the last good result is whole, and the next refresh ends as a calm one does."""

import os
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from projects import BIN, commit, edit_yaml, git, run
from refreshes import BRANCH, WORKTREE, by_name, pulled, refresh, refresh_command

from stepgraph.core.files import file_digest

WEEK = "2027-01-10"


def stored(project):
    return {path: file_digest(path) for path in project.with_name("remote").glob("files/md5/??/*")}


def assert_last_good_is_whole(project, weeks, objects):
    assert git(project, "rev-parse", BRANCH) == weeks.good and objects.items() <= stored(project).items()


def assert_recovers(project, weeks, tmp_path):
    result = refresh(project, WEEK)
    assert result.returncode == 0, result.stdout
    assert by_name(project / WORKTREE) == weeks.calm == pulled(project, tmp_path / "clone")
    assert git(project, "rev-parse", f"{BRANCH}^") == weeks.good
    return result.stdout


def writes_since(folder, start):
    try:
        files = (path for top in ("data", "models") for path in (folder / top).rglob("*") if path.is_file())
        return any(path.stat().st_mtime > start for path in files)
    except FileNotFoundError:
        return True


def start(project):
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    return subprocess.Popen(refresh_command(WEEK), cwd=project, **options)


def kill_in_a_new_stage(project, killed):
    """Kill a refresh and all its processes, as soon as a stage that is not among `killed` writes a file."""
    with start(project) as process:
        for line in process.stdout:
            if (stage := re.match(r"Running stage '.*:(.+)':", line)) and stage[1] not in killed:
                began, children = time.time(), psutil.Process(process.pid).children()
                while not writes_since(project / WORKTREE, began) and all(c.is_running() for c in children):
                    time.sleep(0.005)
                os.killpg(process.pid, signal.SIGKILL)
                return stage[1]
    assert process.returncode == 0
    return None


def test_kill_9_in_each_stage(weeks, tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    project, killed = weeks.copy(tmp_path / "copy"), []
    objects = stored(project)
    while "report" not in killed:
        killed.append(kill_in_a_new_stage(project, killed))
        assert_last_good_is_whole(project, weeks, objects)
    assert set(killed) == set(
        re.findall(r"(?m)^  (\S+):$", git(project, "show", f"{BRANCH}:datasets/web/dvc.lock"))
    )
    assert pulled(project, tmp_path / "meanwhile") == weeks.first
    assert_recovers(project, weeks, tmp_path)


def test_a_stage_is_retried_when_only_dvc_is_killed(weeks, tmp_path):
    project = weeks.copy(tmp_path / "copy")
    edit_yaml(project / "params.yaml", "refresh.retries", 1)
    commit(project)
    with start(project) as process:
        next(line for line in process.stdout if "stages.features" in line)
        time.sleep(1)
        (dvc,) = psutil.Process(process.pid).children()
        stage = dvc.children(recursive=True)
        dvc.kill()
        assert next(line for line in process.stdout if "Running stage" in line).endswith(":features':\n")
        assert not any(child.is_running() and child.status() != "zombie" for child in stage)
        process.communicate()
    assert process.returncode == 0 and by_name(project / WORKTREE) == weeks.calm


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if run(tmp_path, "mount", "-t", "tmpfs", "-o", "size=900m", "small", disk).returncode:
        pytest.skip("cannot mount a small disk; `make drills` does so in a namespace of its own")
    yield disk
    run(tmp_path, "umount", "--lazy", disk)


def keep_full(filler, process):
    """Take all free room until the process ends, since a stage frees some when it replaces its outputs."""
    with filler.open("wb", buffering=0) as file:
        while process.poll() is None:
            with suppress(OSError):
                while True:
                    file.write(bytes(2**20))
            time.sleep(0.005)


def test_a_full_disk(weeks, tmp_path, small_disk, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(small_disk / "cache"))
    project, causes = weeks.copy(small_disk / "copy"), set()
    objects = stored(project)
    for stage in (None, "crawl", "features", "train_grounding"):
        with start(project) as process, ThreadPoolExecutor(1) as background:
            before = ""
            while stage and f"stages.{stage}" not in before:
                line = process.stdout.readline()
                assert line, before
                before += line
            background.submit(keep_full, small_disk / "filler", process)
            output = process.communicate()[0]
        assert process.returncode == 1 and output.splitlines()[-1].startswith("error: "), output
        causes.add(output.splitlines()[-1])
        assert_last_good_is_whole(project, weeks, objects)
        (small_disk / "filler").unlink()
    print(*causes, sep="\n")
    assert_recovers(project, weeks, tmp_path)


def test_damaged_files_in_both_caches(weeks, tmp_path, monkeypatch):
    project = weeks.copy(tmp_path / "copy")
    shutil.copytree(os.environ["STEPGRAPH_CACHE"], tmp_path / "cache")
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    for path in [*project.glob(".dvc/cache/files/md5/??/*"), *tmp_path.glob("cache/*/??/*.safetensors")]:
        if content := bytearray(path.read_bytes()):
            content[-len(content) // 3] ^= 1
            path.chmod(0o644)
            path.write_bytes(content)
            path.chmod(0o444)
    assert pulled(project, tmp_path / "meanwhile") == weeks.first
    assert "damaged; it will be pulled" in assert_recovers(project, weeks, tmp_path)


def test_a_crawl_that_is_lost_for_good_is_not_silently_crawled_again(weeks, tmp_path):
    project = weeks.copy(tmp_path / "copy")
    for folder in (project / ".dvc/cache", project.with_name("remote"), project / WORKTREE / "data"):
        shutil.rmtree(folder)
    assert "the last good crawl is not whole" in refresh(project, WEEK).stdout.splitlines()[-1]
    assert run(project, BIN / "dvc", "config", "core.remote", "--unset").returncode == 0
    assert "no default remote" in refresh(project, WEEK).stdout.splitlines()[-1]
