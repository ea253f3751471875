"""Ray on three hosts that share only a file system and a network. The driver offers no core and no GPU."""

import json
import os
import re
import secrets
import shutil
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from helpers import ROOT, picture
from hosts import hosts
from processes import running, wait_until
from projects import BIN, commit, copy_project, edit_yaml, environment, git, run
from refreshes import BRANCH, WORKTREE, by_name, refresh_command
from ruamel.yaml import YAML
from shared_runs import prefect_tasks

pytest.importorskip("ray")
WEEK = "2027-01-10"
RAY = "10.77.0.1:6379"


@contextmanager
def ray_cluster(folder, gpus=0):
    """Yield the driver and two workers, of which the second declares `gpus`."""
    # Without this file in its home, Ray asks the cloud metadata addresses where it is.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    models = os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")
    secret = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    roles = [
        ["--head", "--port=6379", "--include-dashboard=false", "--num-cpus=0"],
        [f"--address={RAY}", "--num-cpus=1"],
        [f"--address={RAY}", "--num-cpus=1", f"--num-gpus={gpus}"],
    ]
    with ExitStack() as stack:
        made, log = stack.enter_context(hosts(folder / "hosts")), folder / "ray.log"
        # The hosts have no way to the hub, so they use the weights that this machine has.
        stack.enter_context(
            environment(**secret, HF_HOME=models, HF_HUB_OFFLINE=1, RAY_USAGE_STATS_ENABLED=0)
        )
        for number, (host, role) in enumerate(zip(made, roles, strict=True), 1):
            start = [BIN / "ray", "start", "--block", f"--node-ip-address={host.address}", *role]
            command = host.command("env", f"HOME={folder}", *start, "--object-store-memory=200000000")
            stack.enter_context(running(command, log))
            wait_until(lambda number=number: log.read_text().count("Ray runtime started") == number, 300)
        yield made


def is_working(host):
    for pid in host.pids():
        with suppress(psutil.Error):
            if "".join(psutil.Process(pid).cmdline()) == "ray::Worker.run":
                return True
    return False


@pytest.fixture
def project(weeks, tmp_path, monkeypatch):
    """The project before its second refresh, set to use the cluster, with an empty cache."""
    project = weeks.copy(tmp_path / "copy")
    edit_yaml(project / "params.yaml", "compute.ray", RAY)
    commit(project)
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    return project


def site_of(project):
    return YAML().load(project / "params.yaml")["crawl"]["sites"]["blog"]["url"]


def test_bare_dvc_repro_with_no_prefect_server_gives_a_local_run_s_results(
    weeks, project, tmp_path, monkeypatch
):
    monkeypatch.delenv("PREFECT_API_URL")
    shutil.copytree(project / WORKTREE / "data/web/crawl", project / "data/web/crawl")
    edit_yaml(project / "params.yaml", "crawl.snapshot", WEEK)
    assert run(project, sys.executable, "scripts/dataset.py", "web").returncode == 0
    with ray_cluster(tmp_path) as (driver, *_), driver.reaching(site_of(project)):
        result = run(project, *driver.command(BIN / "dvc", "repro", "datasets/web/dvc.yaml"))
    assert result.returncode == 0 and not re.search("(?i)traceback|warning", result.stdout), result.stdout
    assert by_name(project) == weeks.calm
    _, *parts = re.split(r"Running stage '[^:]+:(\w+).*", result.stdout)
    said = dict(zip(parts[::2], parts[1::2], strict=True))
    assert {stage for stage, text in said.items() if "device of worker" in text} == {
        *("keyframes", "align", "assemble", "features", "predict", "report"),
        *("train_workflow", "train_grounding", "evaluate_workflow", "evaluate_grounding"),
    }
    assert "device: " not in result.stdout


def test_a_refresh_outlives_a_worker_that_is_killed(weeks, project, server, tmp_path):
    log = tmp_path / "refresh.log"
    with (
        ray_cluster(tmp_path) as (driver, *workers),
        driver.reaching(site_of(project), server),
        running(driver.command(*refresh_command(WEEK)), log, cwd=project) as process,
    ):
        wait_until(lambda: "stages.features" in log.read_text() or process.poll() is not None, 900)
        wait_until(lambda: any(map(is_working, workers)), 300)
        (killed := next(filter(is_working, workers))).kill()
        assert process.wait() == 0, log.read_text()
    assert re.search(rf"shard-0 failed on {killed.name}: .*; another worker takes it", log.read_text())
    assert by_name(project / WORKTREE) == weeks.calm


def test_a_refresh_outlives_a_worker_that_is_cut_off_and_trains_side_by_side(
    weeks, project, server, tmp_path
):
    log = tmp_path / "refresh.log"
    with (
        ray_cluster(tmp_path) as (driver, *workers),
        driver.reaching(site_of(project), server),
        running(driver.command(*refresh_command(WEEK)), log, cwd=project) as process,
    ):
        wait_until(lambda: "stages.train_grounding" in log.read_text() or process.poll() is not None, 1200)
        wait_until(lambda: any(map(is_working, workers)), 300)
        with next(filter(is_working, workers)).cut_off():
            time.sleep(60)
        assert process.wait() == 0, log.read_text()
    assert by_name(project / WORKTREE) == weeks.calm and git(project, "rev-parse", f"{BRANCH}^") == weeks.good
    first, second = [task for task in prefect_tasks(server) if task["name"].startswith("train_")][:2]
    assert max(first["start_time"], second["start_time"]) < min(first["end_time"], second["end_time"])


class TestJobs:
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, tmp_path_factory, prefect_address):
        from stepgraph.encoders.resnet.vectors import resnet

        resnet(None)  # The hosts cannot download it.
        copy_project(project := (folder := tmp_path_factory.mktemp("jobs")) / "my project", [])
        for file in ("tests/drills/cluster_jobs.py", "tests/support/stand_in_gpu.py"):
            shutil.copy(ROOT / file, project)
        picture(project / "photo.png")
        with (
            environment(PREFECT_API_URL=prefect_address, PYTHONPATH=project / "src"),
            ray_cluster(folder, gpus=1) as made,
            made[0].reaching(prefect_address),
        ):
            yield project, {host.name: host for host in made}

    def command(self, cluster, job, *options, address=RAY):
        return cluster[1]["driver"].command(sys.executable, "cluster_jobs.py", job, address, *options)

    def result(self, cluster, *arguments):
        result = run(cluster[0], *self.command(cluster, *arguments))
        assert result.returncode == 0, result.stdout
        return json.loads(result.stdout.partition("result:")[2])

    def test_a_driver_with_no_gpu_uses_a_worker_s_and_then_frees_it(self, cluster):
        on_gpu = self.result(cluster, "describe", "cuda")
        assert on_gpu.items() >= {"host": "worker2", "device": "cuda", "used_gpu": True}.items()
        wait_until(lambda: on_gpu["pid"] not in cluster[1]["worker2"].pids())
        # The cache's key holds what the worker chose, so only the other device computes it again.
        assert self.result(cluster, "describe", "auto").items() >= {"device": "cuda", "computed": 0}.items()
        assert self.result(cluster, "describe", "cpu").items() >= {"device": "cpu", "computed": 1}.items()

    @pytest.mark.parametrize(
        "job, cause, tries",
        [("bad_input", "a.png: is damaged", 1), ("crash", "ZeroDivisionError: a fault", 3)],
    )
    def test_a_failure_names_the_host_and_the_item(self, cluster, job, cause, tries):
        result = run(cluster[0], *self.command(cluster, job, "cpu"))
        assert result.returncode == 1 and result.stdout.count("warning: its last words") == tries
        assert re.fullmatch(rf"error: the second failed on worker\d: {cause}", result.stdout.splitlines()[-1])

    def test_an_address_with_no_cluster_is_one_error(self, cluster):
        result = run(cluster[0], *self.command(cluster, "describe", address="10.77.0.1:6378"))
        assert result.stdout == "error: compute.ray: no Ray cluster answers at 10.77.0.1:6378\n"

    def test_a_worker_that_stays_cut_off_stops_writing_once_its_job_is_another_s(self, cluster):
        project, by_host = cluster
        with running(self.command(cluster, "write_for_ever", "cpu"), project / "log", cwd=project) as process:
            wait_until((project / "still-writing").exists)
            name, pid = (project / "first").read_text().split()
            with by_host[name].cut_off():
                assert process.wait(600) == 0, (project / "log").read_text()
                assert int(pid) not in by_host[name].pids()
        (other,) = {"worker1", "worker2"} - {name}
        assert f'result: "{other}"' in (project / "log").read_text()
