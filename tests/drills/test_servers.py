"""A real S3 server, Ray cluster and Prefect work pool, all on loopback."""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest
import requests
from helpers import cli
from projects import BIN, clone_of, commit, edit_yaml, git, repro, run
from refreshes import BRANCH, WORKTREE, by_name, crawling_project, pulled, refresh, refresh_command

WEEK = "2027-01-10"


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextmanager
def running(command, log, **options):
    with log.open("a") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(signal.SIGKILL)
    process.wait()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.05)
    raise TimeoutError


class S3:
    """This runs SeaweedFS, with one bucket."""

    KEYS = {"access_key_id": "drill", "secret_access_key": "drill-secret"}

    def __init__(self, folder):
        self.folder, self.ports = folder, free_ports(8)
        self.address = f"http://127.0.0.1:{self.ports[6]}"
        self.options = [("url", "s3://stepgraph/dvc"), ("endpointurl", self.address), *self.KEYS.items()]

    def use_in(self, project):
        for option in self.options:
            assert (
                run(project, BIN / "dvc", "remote", "modify", "--local", "storage", *option).returncode == 0
            )

    @contextmanager
    def serving(self):
        import s3fs

        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.port{grpc}" for part in parts for grpc in ("", ".grpc")]
        weed = ["weed", "server", "-s3", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        weed += ["-master.telemetry=false", "-master.volumeSizeLimitMB=200", "-volume.max=0"]
        weed += [
            "-s3.port.iceberg=0",
            *(f"-{name}={port}" for name, port in zip(names, self.ports, strict=True)),
        ]
        environment = os.environ | {f"AWS_{name.upper()}": value for name, value in self.KEYS.items()}
        with running(weed, self.folder / "weed.log", cwd=self.folder, env=environment):
            wait_until(lambda: requests.get(f"{self.address}/healthz", timeout=5).ok)
            client = s3fs.S3FileSystem(
                endpoint_url=self.address, key="drill", secret="drill-secret", use_listings_cache=False
            )
            client.mkdir("stepgraph")
            yield client


@pytest.fixture
def s3(tmp_path, monkeypatch):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed`, which conda-forge has")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    return S3(tmp_path)


def test_s3_that_is_unreachable_and_then_back(s3, weeks, tmp_path):
    s3.use_in(project := weeks.copy(tmp_path / "copy"))
    assert "dvc push failed, so nothing is promoted" in refresh(project, WEEK).stdout.splitlines()[-1]
    assert git(project, "rev-parse", BRANCH) == weeks.good
    assert "broken  remote" in cli("doctor", cwd=project).stdout
    with s3.serving():
        assert "ok      remote" in cli("doctor", cwd=project).stdout
        result = refresh(project, WEEK)
        assert result.returncode == 0 and "stages.features" not in result.stdout, result.stdout
        assert pulled(project, tmp_path / "clone", *s3.options) == weeks.calm


def test_a_file_cut_short_on_s3_is_sent_again_and_a_clone_restores_it(s3, site, server, tmp_path):
    s3.use_in(project := crawling_project(tmp_path, site))
    md5 = hashlib.md5(photo := site.replies["/a.png"]).hexdigest()
    with s3.serving() as client:
        client.pipe(key := f"stepgraph/dvc/files/md5/{md5[:2]}/{md5[2:]}", photo[:100])
        result = refresh(project, WEEK)
        assert result.returncode == 0 and client.cat(key) == photo, result.stdout
        git(project, "merge", BRANCH)
        s3.use_in(clone := clone_of(project, tmp_path / "clone"))
        assert repro(clone, "datasets/web/dvc.yaml") == ["check"]
    assert by_name(clone) == by_name(project / WORKTREE)


@pytest.mark.parametrize("kills", [False, True], ids=["calm", "a node is killed"])
def test_two_ray_nodes_give_the_same_tables(weeks, tmp_path, tmp_path_factory, monkeypatch, kills):
    pytest.importorskip("prefect_ray")
    project, (port,) = weeks.copy(tmp_path / "copy"), free_ports(1)
    edit_yaml(project / "params.yaml", "compute.ray", f"127.0.0.2:{port}")
    commit(project)
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", os.urandom(16).hex())
    # Without this file in its home, Ray asks the cloud metadata addresses where it is.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    models = {"HF_HOME": os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface"))}  # noqa: PTH111
    environment = os.environ | models | {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0"}
    node = [BIN / "ray", "start", "--block", "--num-cpus=1", "--object-store-memory=200000000"]
    head = ["--head", f"--port={port}", "--node-ip-address=127.0.0.2", "--include-dashboard=false"]
    second = [f"--address=127.0.0.2:{port}", "--node-ip-address=127.0.0.3"]
    log = tmp_path / "ray.log"

    def tasks(process):
        busy = []
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                busy += [child.pid] * ("".join(child.cmdline()) == "ray::shard_features")
        return busy

    with ExitStack() as cluster:
        nodes = []
        for number, options in enumerate([head, second], 1):
            nodes.append(cluster.enter_context(running([*node, *options], log, env=environment)))
            wait_until(lambda number=number: log.read_text().count("Ray runtime started") == number)
        with running(refresh_command(WEEK), tmp_path / "refresh.log", cwd=project) as process:
            wait_until(lambda: all(map(tasks, nodes)) or process.poll() is not None, 300)
            if kills and process.poll() is None:
                time.sleep(1)
                wait_until(lambda: tasks(nodes[1]))
                kill(nodes[1])
            process.wait()
    output = (tmp_path / "refresh.log").read_text()
    assert process.returncode == 0 and "ray: 2 nodes" in output, output
    assert by_name(project / WORKTREE) == weeks.calm


def test_the_same_deployment_runs_from_a_work_pool(weeks, tmp_path):
    project = weeks.copy(tmp_path / "copy")
    assert (
        run(project, BIN / "prefect", "work-pool", "create", "cluster", "--type", "process").returncode == 0
    )
    result = run(project, sys.executable, "-m", "pipelines.refresh", "deploy", "cluster")
    assert result.returncode == 0, result.stdout
    with running([BIN / "prefect", "worker", "start", "--pool", "cluster"], tmp_path / "log", cwd=tmp_path):
        now = ["deployment", "run", "refresh/web", "--param", f"snapshot={WEEK}", "--watch"]
        assert run(project, BIN / "prefect", *now).returncode == 0, (tmp_path / "log").read_text()
    assert by_name(project / WORKTREE) == weeks.calm and git(project, "rev-parse", f"{BRANCH}^") == weeks.good


def test_the_batch_script_with_stand_ins_for_slurm(weeks, tmp_path, monkeypatch):
    pytest.importorskip("prefect_ray")
    project = weeks.copy(tmp_path / "copy")
    edit_yaml(project / "params.yaml", "compute.ray", "auto")
    commit(project)
    stand_ins = {
        "scontrol": "echo 127.0.0.2; echo 127.0.0.3",
        "srun": 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    job = {"SLURM_JOB_NODELIST": "two", "SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "1"}
    for name, value in (job | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PREFECT_API_URL")
    result = run(project, "scripts/slurm.sh", "web", "--snapshot", WEEK)
    assert result.returncode == 0 and "ray: 2 nodes" in result.stdout, result.stdout
    assert by_name(project / WORKTREE) == weeks.calm
