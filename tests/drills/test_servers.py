"""A real S3 server and Prefect work pool, both on loopback."""

import hashlib
import os
import shutil
import socket
import sys
from contextlib import ExitStack, contextmanager

import pytest
import requests
from helpers import cli
from processes import running, wait_until
from projects import BIN, clone_of, git, repro, run
from refreshes import BRANCH, WORKTREE, by_name, crawling_project, pulled, refresh

WEEK = "2027-01-10"


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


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
