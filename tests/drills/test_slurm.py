"""The batch scripts as shipped, under real Slurm: a controller with no GPU, and two workers."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from helpers import read_yaml
from hosts import hosts
from loopback import HANG_UP
from projects import commit, edit_yaml, git, keep_stages
from refreshes import BRANCH, WORKTREE, by_name, pulled, refresh_command, web_project

WEEK = "2027-01-10"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch"]
WORKERS = ["--", "--partition=small", "--cpus-per-task=2", "--gpus-per-node=1", "--mem=4G"]
# The large nodes are down. They let Slurm accept a job of the shipped size, which then waits.
CONFIG = """
ClusterName=drill
SlurmctldHost=driver
SlurmUser=root
AuthInfo=socket=/var/tmp/munge,cred_expire=10
StateSaveLocation=/var/tmp/state
SlurmdSpoolDir=/var/tmp
SlurmctldPidFile=/var/tmp/slurmctld.pid
SlurmdPidFile=/var/tmp/slurmd.pid
SlurmdLogFile=/var/tmp/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskPluginParam=cores
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=60
MinJobAge=3600
GresTypes=gpu
NodeName=driver CPUs=2 RealMemory=32000
NodeName=worker[1-2] CPUs=2 RealMemory=32000 Gres=gpu:1
NodeName=large[1-2] NodeAddr=10.77.0.[11-12] CPUs=32 RealMemory=256000 Gres=gpu:4 State=DOWN
PartitionName=all Nodes=driver,large[1-2] Default=YES
PartitionName=small Nodes=worker[1-2]
"""


class Slurm:
    """This runs Slurm's commands on the controller."""

    def __init__(self, machines):
        self.driver, *self.workers = machines

    def run(self, *command, cwd=None):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 600}
        return subprocess.run(self.driver.command(*command), cwd=cwd, **options)

    def __call__(self, *command, cwd=None):
        result = self.run(*command, cwd=cwd)
        assert result.returncode == 0, result.stdout
        return result.stdout.strip()

    def submit(self, project, *arguments, options=()):
        return self("sbatch", "--parsable", *options, "scripts/slurm.sh", *arguments, cwd=project)

    def jobs(self):
        return sorted(self("squeue", "--noheader", "--states=all", "--format=%i").split(), key=int)

    def show(self, job):
        return dict(re.findall(r"(\S+?)=(\S*)", self("scontrol", "show", "job", job)))

    def log(self, job):
        file = Path(re.search(r"StdOut=(.*)", self("scontrol", "show", "job", job))[1])
        return file.read_text() if file.exists() else ""

    def holds(self, job):
        return job in self("squeue", "--noheader", "--format=%i").split()

    def ended(self, job):
        """Wait for a job to leave the queue, and return its last state."""
        wait_until(lambda: not self.holds(job))
        return self.show(job)["JobState"]

    def completes(self, job):
        assert self.ended(job) == "COMPLETED", self.log(job)

    def reaches(self, job, condition):
        """Wait for something that the job brings about."""
        wait_until(lambda: condition() or not self.holds(job))
        assert condition(), self.log(job)


def wait_until(condition, seconds=1200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    pytest.importorskip("ray")
    if not all(map(shutil.which, PROGRAMS)):
        pytest.skip("needs Debian's slurmctld, slurmd, slurm-client and munge")
    (folder := tmp_path / "slurm").mkdir()
    (key := folder / "munge.key").write_bytes(os.urandom(128))
    key.chmod(0o600)
    (folder / "slurm.conf").write_text(CONFIG)
    (folder / "gres.conf").write_text("NodeName=worker[1-2] Name=gpu File=/dev/zero\n")
    # Otherwise slurmd looks for cgroups, which these plug-ins do not use and the hosts do not mount.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    # The hosts end first, and their daemons with them.
    with ExitStack() as daemons, hosts(folder) as machines:

        def start(host, *command):
            with (host.disk / f"{command[0]}.out").open("w") as log:
                daemons.enter_context(subprocess.Popen(host.command(*command), stdout=log, stderr=log))

        for host in machines:
            files = ["--socket=/var/tmp/munge", "--pid-file=/var/tmp/munge.pid", "--seed-file=/var/tmp/seed"]
            # Munge wants every user to reach its socket, and pytest's folders are private.
            start(host, "munged", "--foreground", "--force", f"--key-file={key}", *files)
        wait_until(lambda: all((host.disk / "munge").exists() for host in machines), 60)
        start(machines[0], "slurmctld", "-D")
        for host in machines:
            start(host, "slurmd", "-D")
        cluster = Slurm(machines)
        wait_until(
            lambda: cluster.run("sinfo", "--Node", "--format=%t").stdout.split().count("idle") == 3, 60
        )
        yield cluster


# This stands in for the heavy stages. It says what each worker was given, and waits while the test looks.
PROBE = """
import json, os, pathlib, socket, sys, time
import ray

@ray.remote(num_cpus=0, num_gpus=1)
class Worker:
    def facts(self):
        cores = len(os.sched_getaffinity(0))
        return socket.gethostname(), {"cores": cores, "home": os.path.expanduser("~")}

ray.init("auto", logging_level="error")
workers = [Worker.remote() for _ in range(int(ray.cluster_resources()["GPU"]))]
seen = {"workers": dict(ray.get([one.facts.remote() for one in workers])), "environment": dict(os.environ)}
home = pathlib.Path.home()
(home / "probe.partial").write_text(json.dumps(seen))
(home / "probe.partial").rename(home / "probe.json")
while (home / "wait").exists():
    time.sleep(0.5)
"""
STRANGER = """
import sys
import grpc

with grpc.insecure_channel(sys.argv[1]) as channel:
    try:
        channel.unary_unary("/ray.rpc.NodeInfoGcsService/GetAllNodeInfo")(b"", timeout=60)
    except grpc.RpcError as error:
        print(error.code().name)
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def project(home, slurm, site, tmp_path):
    """Return a project whose one stage after `filter` is the probe. Only the controller reaches its site."""
    project = web_project(tmp_path, site)
    keep_stages(project, ["check", "crawl", "parse", "filter"])
    (project / "probe.py").write_text(PROBE)
    with (project / "dvc.yaml").open("a") as file:
        file.write(
            "  probe:\n    cmd: ${python} probe.py\n    wdir: ${root}\n    deps: ['data/${name}/filter']\n"
        )
    edit_yaml(project / "params.yaml", "compute.ray", "auto")
    commit(project)
    with slurm.driver.reaching(site.url):
        yield project


@pytest.fixture
def stalled(site):
    """Leave the first request for the last page unanswered, and return an event that says when it came."""
    asked, over = threading.Event(), threading.Event()
    site.faults["/p3"] = [lambda handler: (asked.set(), over.wait(), HANG_UP(handler))]
    yield asked
    over.set()


def is_slurms(host, port):
    owner = subprocess.check_output(host.command("ss", "-Hltnp", f"sport = :{port}"), text=True)
    return bool(re.search(r'"(slurm\w+|srun)"', owner))


def web_answer(host, address, port):
    """Return the status that a request with no secret gets, or None if the port does not speak HTTP."""
    address = host.address if address in ("*", "0.0.0.0") else address.removeprefix("::ffff:")
    with host.socket() as connection, suppress(OSError):
        connection.settimeout(60)
        connection.connect((address, port))
        connection.sendall(b"GET /api/admin/settings HTTP/1.0\r\n\r\n")
        if found := re.match(rb"HTTP/\S+ (\d+)", connection.recv(64)):
            return int(found[1])
    return None


def refreshes(project):
    return git(project, "log", "--format=%s", "--grep=^Refresh", BRANCH).splitlines()


def test_a_refresh_with_one_requeue_gives_a_local_runs_results_in_one_commit(weeks, slurm, tmp_path):
    project = weeks.copy(tmp_path / "copy")
    edit_yaml(project / "params.yaml", "compute.ray", "auto")
    commit(project)
    with slurm.driver.reaching(read_yaml(project / "params.yaml")["crawl"]["sites"]["blog"]["url"]):
        slurm.completes(
            crawl := slurm.submit(project, "web", "--snapshot", WEEK, *WORKERS, "--cpus-per-task=1")
        )
    assert git(project, "rev-parse", BRANCH) == weeks.good
    _, compute = slurm.jobs()
    slurm.reaches(compute, lambda: "stages.features" in slurm.log(compute))
    slurm("scontrol", "requeue", compute)
    slurm.completes(compute)

    assert (slurm.show(crawl)["NodeList"], slurm.show(compute)["NodeList"]) == ("driver", "worker[1-2]")
    assert slurm.show(compute)["Restarts"] == "1"
    stages = re.findall(r"-m stages\.(\w+)", slurm.log(compute))
    assert stages.count("keyframes") == 1 and not {"crawl", "parse", "filter"} & {*stages}, stages
    assert by_name(project / WORKTREE) == weeks.calm == pulled(project, tmp_path / "clone")
    assert git(project, "rev-parse", f"{BRANCH}^") == weeks.good
    assert refreshes(project) == [f"Refresh web as of {WEEK}", "Refresh web as of 2027-01-03"]


def test_a_crawl_that_meets_its_time_limit_resumes_with_its_date_and_commit(
    project, slurm, site, stalled, tmp_path, monkeypatch
):
    # These zones are 26 hours apart, so a change from one to the other changes the date.
    shutil.copy("/usr/share/zoneinfo/Etc/GMT+12", zone := tmp_path / "zone")
    monkeypatch.setenv("TZ", f":{zone}")
    edit_yaml(project / "params.yaml", "crawl.timeout", 600)
    commit(project)
    began = git(project, "rev-parse", "HEAD")
    slurm.reaches(crawl := slurm.submit(project, *WORKERS), stalled.is_set)
    (day,) = re.findall(r"as of (\S+),", slurm.log(crawl))
    assert {"/p1", "/1.png"} <= {*site.asked()}

    shutil.copy("/usr/share/zoneinfo/Etc/GMT-14", zone)
    assert slurm("date", "+%F") != day
    edit_yaml(project / "params.yaml", "crawl.delay", 0.01)
    commit(project)
    slurm("scontrol", "update", f"JobId={crawl}", "EndTime=now+4minutes")
    slurm.reaches(crawl, lambda: slurm.show(crawl)["Restarts"] == "1")
    slurm("scontrol", "update", f"JobId={crawl}", "TimeLimit=60")
    slurm.completes(crawl)
    assert "the time limit is near" in slurm.log(crawl)
    assert "/p3" in (asked := site.asked()) and not {"/p1", "/1.png"} & {*asked}

    _, compute = slurm.jobs()
    slurm.completes(compute)
    assert "stages.crawl" not in slurm.log(compute)
    assert refreshes(project) == [f"Refresh web as of {day}"]
    assert git(project, "log", "-1", "--format=%P", BRANCH) == began


def test_requeues_are_bounded_and_the_second_job_ends_with_the_first(project, slurm, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_REQUEUES", "1")
    (project / "stages/check.py").write_text("import time\ntime.sleep(3600)\n")
    commit(project)
    crawl = slurm.submit(project, *WORKERS)
    for start in (1, 2):
        slurm.reaches(crawl, lambda start=start: slurm.log(crawl).count("does the rest") == start)
        slurm("scancel", "--batch", "--signal=USR1", crawl)
    slurm.reaches(crawl, lambda: "warning: the time limit is near" in slurm.log(crawl))
    assert (slurm.show(crawl)["JobState"], slurm.show(crawl)["Restarts"]) == ("RUNNING", "1")
    slurm("scontrol", "requeue", crawl)
    assert slurm.ended(crawl) == "FAILED"
    assert slurm.log(crawl).splitlines()[-1].startswith(f"error: job {crawl} has used up STEPGRAPH_REQUEUES")
    _, compute = slurm.jobs()
    assert slurm.ended(compute) == "CANCELLED"


def test_only_the_second_job_asks_for_gpus_and_no_refresh_comes_between_the_two(project, slurm, site):
    crawl, other = (slurm.submit(project, options=["--hold", "--account=kitchen"]) for _ in range(2))
    slurm("scontrol", "release", f"{crawl},{other}")
    slurm.completes(crawl)
    _, _, compute = slurm.jobs()
    assert "gpu" not in slurm("scontrol", "show", "job", crawl).replace(str(project), "")
    asked = {name: slurm.show(compute)[name] for name in ("JobState", "TresPerNode", "Account")}
    assert asked == {"JobState": "PENDING", "TresPerNode": "gres:gpu:4", "Account": "kitchen"}

    site.asked()
    slurm.reaches(other, lambda: slurm.show(other)["Dependency"].startswith(f"afterany:{compute}"))
    result = slurm.run(*refresh_command(WEEK), cwd=project)
    assert result.returncode == 1 and f"in Slurm's jobs {crawl} and {compute}" in result.stdout
    assert slurm.show(other)["JobState"] == "PENDING" and site.asked() == []

    slurm("scancel", compute)
    slurm.completes(other)
    assert "stages.crawl" in slurm.log(other)
    slurm("scancel", slurm.jobs()[-1])
    result = slurm.run(*refresh_command(WEEK, "--until", "check"), cwd=project)
    assert result.returncode == 0 and "stopped after check" in result.stdout, result.stdout


def test_what_would_fail_in_the_second_job_is_refused_before_the_crawl(project, slurm, site):
    def refusal(*arguments):
        job = slurm.submit(project, *arguments)
        assert slurm.ended(job) == "FAILED"
        (line,) = slurm.log(job).splitlines()
        return line

    assert "invalid partition" in refusal("--", "--partition=nowhere")
    assert "datasets/wbe/dataset.yaml: not committed" in refusal("wbe")
    edit_yaml(project / "params.yaml", "compute.ray", None)
    commit(project)
    assert refusal() == "error: params.yaml: compute.ray: set it to auto, and commit that"
    assert site.asked() == [] and len(slurm.jobs()) == 3


@pytest.mark.parametrize("nodes", [1, 2])
def test_workers_have_their_cores_and_the_users_home_and_serve_nobody_else(project, slurm, home, nodes):
    (home / "wait").touch()
    slurm.completes(slurm.submit(project, *WORKERS, f"--nodes={nodes}"))
    _, compute = slurm.jobs()
    slurm.reaches(compute, (home / "probe.json").exists)
    seen, used = json.loads((home / "probe.json").read_text()), slurm.workers[:nodes]
    assert seen["workers"] == {host.name: {"cores": 2, "home": str(home)} for host in used}

    variables = seen["environment"]
    lines = "\n".join(" ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    assert "raylet" in lines
    assert variables["RAY_AUTH_TOKEN"] not in lines and variables["PREFECT_API_AUTH_STRING"] not in lines
    stranger = slurm.workers[0].command(sys.executable, "-c", STRANGER, variables["RAY_ADDRESS"])
    assert subprocess.check_output(stranger, text=True).split() == ["UNAUTHENTICATED"]
    pages = [
        web_answer(host, *end) for host in used for end in host.listening() if not is_slurms(host, end[1])
    ]
    assert 401 in pages and set(pages) <= {401, None}, pages

    (home / "wait").unlink()
    slurm.completes(compute)
    assert not [path for host in used for path in host.disk.glob("ray*")]
