"""The Prefect server that a flow starts for itself."""

import os
import subprocess
import sys

import psutil
import pytest
from helpers import ROOT
from projects import SERVE

pytestmark = pytest.mark.slow


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_ends_and_leaves_no_files_when_its_flow_is_killed(tmp_path):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"TMPDIR": tmp_path}}
    with subprocess.Popen([sys.executable, "-c", SERVE], cwd=ROOT, **options) as flow:
        assert flow.stdout.readline().startswith(b"http://127.0.0.1:")
        (server,) = psutil.Process(flow.pid).children(recursive=True)
        assert list(tmp_path.glob("*/prefect.db"))
        flow.kill()
    for _ in range(100):
        if is_alive(server):
            psutil.wait_procs([server], timeout=0.2)
    if survived := is_alive(server):
        server.kill()
    assert not survived and not list(tmp_path.glob("*/prefect.db"))
