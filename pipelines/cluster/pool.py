"""The driver's pool of workers. It replaces those that it loses, and gives their jobs to the others."""

import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import ray
from ray.exceptions import RayError

from pipelines.cluster.connection import living_nodes
from pipelines.cluster.shares import share_of
from pipelines.cluster.worker import Worker
from pipelines.jobs import Job, R
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import PROGRESS, say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import cache_folder, naming, read_text

TRIES = 3  # of a job whose worker dies, and of a worker that does not start
PATIENCE_SECONDS = 600  # with no node left that could hold a worker
QUIET_SECONDS = 60  # of waiting for a busy cluster, before the user is told


@contextmanager
def pool(compute: ComputeSettings) -> Iterator["Pool"]:
    with naming(folder := cache_folder().absolute() / "jobs"):
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as logs:
        workers = Pool(compute, Path(logs))
        try:
            yield workers
        finally:
            workers.close()


class Pool:
    """Each worker is a Ray actor. A plain task would load the models again, or keep a GPU that it gave up."""

    def __init__(self, compute: ComputeSettings, logs: Path) -> None:
        nodes = living_nodes()
        self.share, self.logs = share_of(nodes, compute.device), logs
        # A worker that was given no GPU must not take one that it finds.
        self.compute = compute if self.share.gpus else compute.model_copy(update={"device": "cpu"})
        self.places, self.size = self.share.places(nodes), 0
        self.actors: list[Any] = []
        self.idle = SimpleQueue[Any]()
        self.closed = threading.Event()
        each = f"cores: {self.share.cores}, GPUs: {self.share.gpus}"
        say(f"ray: nodes: {len(nodes)}; room for workers: {self.places} ({each})")

    def grow(self, jobs: int) -> int:
        """Start a worker for each job, as far as the cluster has room, and return how many there are."""
        while self.size < min(jobs, self.places):
            self._start()
            self.size += 1
        return self.size

    def close(self) -> None:
        self.closed.set()
        while self.actors:
            ray.kill(self.actors.pop())

    def run(self, job: Job[R], with_progress: bool = False) -> R:
        """Run a job on the next idle worker, and repeat what it says. Several threads may call this."""
        self.grow(1)
        for tries in range(1, TRIES + 1):
            actor, host = self._take()
            try:
                result: R | StepgraphError = self._watch(actor, job, with_progress)
            except RayError as error:
                self._replace(actor)
                result = StepgraphError(f"{job.item} failed on {host}: {_cause(error)}")
                if tries < TRIES and not self.closed.is_set():
                    say(f"warning: {result}; another worker takes it")
                    continue
            else:
                self.idle.put(actor)
            break
        if isinstance(result, StepgraphError):
            raise result
        return result

    def _start(self) -> None:
        threads = {"env_vars": {"OMP_NUM_THREADS": str(max(self.share.cores, 1))}}
        options = {"num_cpus": self.share.cores, "num_gpus": self.share.gpus, "runtime_env": threads}
        actor: Any = ray.remote(Worker).options(**options).remote(self.compute, Path.cwd())
        self.actors.append(actor)
        # It gets no job before it has a place, since the node that it waits for may never come back.
        actor.host.remote().future().add_done_callback(lambda _: self.idle.put(actor))

    def _replace(self, actor: Any) -> None:
        ray.kill(actor)
        if not self.closed.is_set():
            self._start()

    def _take(self) -> tuple[Any, str]:
        """Return a living worker and its host. Those that died while idle cost the job none of its tries."""
        for _ in range(self.size + TRIES):
            actor = self._next_idle()
            try:
                return actor, ray.get(actor.host.remote())
            except RayError as error:
                self._replace(actor)
                cause = _cause(error)
        raise StepgraphError(f"compute.ray: workers do not start; do all nodes have {Path.cwd()}? {cause}")

    def _next_idle(self) -> Any:
        start = had_room = time.monotonic()
        has_told = False
        while not self.closed.is_set():
            with suppress(Empty):
                return self.idle.get(timeout=1)
            if self.share.places(living_nodes()):
                had_room = time.monotonic()
            if time.monotonic() - had_room > PATIENCE_SECONDS:
                raise StepgraphError("compute.ray: the cluster has lost every node that could hold a worker")
            if not has_told and time.monotonic() - start > QUIET_SECONDS:
                say("ray: waiting for a free worker")
                has_told = True
        raise StepgraphError("the stage has stopped")

    def _watch(self, actor: Any, job: Job[R], with_progress: bool) -> Any:
        """Wait for the job. Ray's own forwarding of output loses the last lines, so they come by a file."""
        with naming(log := self.logs / uuid.uuid4().hex):
            log.touch()
        try:
            pending, said = [reply := actor.run.remote(job, log)], 0
            while pending:
                _, pending = ray.wait(pending, timeout=1)
                *lines, _ = read_text(log).split("\n")
                for line in lines[said:]:
                    if with_progress or not PROGRESS.fullmatch(line):
                        say(line)
                said = len(lines)
            return ray.get(reply)
        finally:
            log.unlink(missing_ok=True)


def _cause(error: RayError) -> str:
    """Return the end of Ray's account, which is where it gives the cause."""
    return str(error).strip().rpartition("\n")[2].strip()
