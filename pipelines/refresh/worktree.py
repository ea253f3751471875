"""The git worktree in which a refresh runs, who may use it, and the branch that records the good runs."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel, Field

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, read_text, write_text
from stepgraph.core.params import read_yaml
from stepgraph.core.validation import validate
from stepgraph.crawl import exclusions
from stepgraph.project.git import commit_of, git, is_ancestor
from stepgraph.project.runs.branch import latest_refresh, pipeline_folder
from stepgraph.project.scaffold import code_links

EXCLUDED = exclusions.EXCLUDED.as_posix()  # as git names it
AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "stepgraph refresh", "EMAIL": "refresh@stepgraph.invalid"}.items()
}


def home_of(project: Path) -> Path:
    """Return the folder of the refreshes, which is beside DVC's cache, where neither git nor DVC looks."""
    return project / ".dvc" / "tmp" / "refresh"


class Claim(BaseModel):
    """A refresh that spans Slurm jobs. It keeps others out for as long as one of them is in the queue."""

    dataset: str
    snapshot: date
    accept: bool
    head: str
    jobs: list[str] = Field(min_length=1)
    last_good: str | None = None  # It is set once the worktree has been reset to this run and to `head`.

    @staticmethod
    def file(project: Path) -> Path:
        return home_of(project) / "claim.json"

    @classmethod
    def read(cls, project: Path) -> "Claim | None":
        return validate(cls, read_yaml(file), str(file)) if (file := cls.file(project)).exists() else None

    @classmethod
    def release(cls, project: Path) -> None:
        cls.file(project).unlink(missing_ok=True)

    def write(self, project: Path) -> None:
        write_text(self.file(project), self.model_dump_json())


def queued(jobs: list[str]) -> set[str]:
    """Return those of the Slurm jobs that are waiting or running."""
    if not jobs:
        return set()
    command = ["squeue", "--noheader", "--all", "--format=%i", f"--jobs={','.join(jobs)}"]
    # These variables are the user's filters, which could hide a job.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
    except FileNotFoundError:
        raise StepgraphError("squeue: not on the PATH") from None
    if result.returncode and "Invalid job id" not in result.stderr:  # Slurm soon forgets a job that ended.
        raise StepgraphError(f"squeue failed: {' '.join(result.stderr.split())}")
    return set(result.stdout.split())


@contextmanager
def locked_refreshes(project: Path, wait: bool) -> Iterator[int]:
    """Yield a locked file's descriptor. The lock lasts until every process that holds it has ended."""
    with naming(home := home_of(project)):
        home.mkdir(parents=True, exist_ok=True)
        lock = (home / "lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise StepgraphError(f"{project}: another refresh is running") from None
            say("waiting for another refresh or a take-down to end")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


@contextmanager
def only_refresh(project: Path, job: str | None = None) -> Iterator[int]:
    """Yield the lock, unless other Slurm jobs than `job` have claimed the project."""
    with locked_refreshes(project, wait=bool(job)) as lock:
        claim = Claim.read(project)
        if job and not (claim and job in claim.jobs):
            raise StepgraphError(f"job {job} has no refresh to go on with; submit scripts/slurm.sh")
        if claim and not job:
            busy = f"{project}: another refresh is under way, in Slurm's jobs {' and '.join(claim.jobs)}"
            try:
                is_live = queued(claim.jobs)
            except StepgraphError as error:
                hint = f"If they have ended, delete {Claim.file(project)}"
                raise StepgraphError(f"{busy}. {hint} ({error})") from None
            if is_live:
                raise StepgraphError(busy)
            Claim.release(project)
        yield lock


@dataclass
class Worktree:
    """Code and settings come from the checkout's last commit, and results from the last good run.

    A refresh that has a claim keeps the commit that it began with, and what its earlier jobs did.
    """

    project: Path
    dataset: str
    claim: Claim | None = None

    def __post_init__(self) -> None:
        self.folder, self.branch = home_of(self.project) / self.dataset, f"refresh/{self.dataset}"
        self.definition = f"datasets/{self.dataset}/dataset.yaml"
        self.labels = f"datasets/{self.dataset}/labels.jsonl"
        place = pipeline_folder(self.dataset)
        self.pipeline, self.lock = f"{place}dvc.yaml", f"{place}dvc.lock"
        self.reports, self.crawl = f"reports/{self.dataset}", f"data/{self.dataset}/crawl"

        head = commit_of(self.project, "HEAD")
        # A take-down does not wait for the next refresh, since this one could fetch the page again.
        if (
            head
            and self.claim
            and not git(self.project, "diff-tree", "-r", self.claim.head, head, "--", EXCLUDED)
        ):
            head = self.claim.head
        if not (head and re.fullmatch(r"[A-Za-z][\w-]*", self.dataset) and self.holds(head, self.definition)):
            raise StepgraphError(f"{self.definition}: not committed, and a refresh runs the last commit")
        self.head, self.tip = head, commit_of(self.project, f"refs/heads/{self.branch}")
        self.last_good = latest_refresh(self.project, self.dataset, head) or head
        self.continues = (
            self.claim is not None
            and (self.claim.head, self.claim.last_good) == (head, self.last_good)
            and (self.folder / ".git").exists()
        )
        self.refuse_checked_out_branch()

    def holds(self, commit: str, path: str) -> bool:
        return bool(git(self.project, "ls-tree", commit, "--", path))

    def refuse_checked_out_branch(self) -> None:
        if (
            f"branch refs/heads/{self.branch}"
            in git(self.project, "worktree", "list", "--porcelain").splitlines()
        ):
            raise StepgraphError(
                f"{self.branch}: is checked out, so it must not move; use `git switch --detach`"
            )

    def uncommitted_settings(self) -> list[str]:
        # Plain `git status` would rewrite the user's index.
        paths = ("params.yaml", self.definition, self.labels, EXCLUDED)
        status = git(self.project, "status", "--porcelain", "--", *paths, GIT_OPTIONAL_LOCKS="0")
        return [line[3:] for line in status.splitlines()]

    def reset(self, snapshot: date) -> None:
        """Reset everything that git holds, unless an earlier job did. DVC's outs stay as they are."""
        # A take-down that waited for one job deletes its page just before the next, which would fetch it.
        if self.claim and EXCLUDED in self.uncommitted_settings():
            raise StepgraphError(f"{EXCLUDED}: commit the take-down, and submit again. The crawl is kept")
        aside = self.folder.with_name(f"{self.dataset}.data")
        self._attach(aside)
        if aside.exists():
            aside.rename(self.folder / "data")
        if self.continues:
            return
        self._record(None)
        git(self.folder, "reset", "--hard", self.head)
        git(self.folder, "clean", "-d", "--force", "--exclude=/data/")
        if self.last_good != self.head:
            git(self.folder, "rm", "-r", "--force", "--ignore-unmatch", "--", self.lock, self.reports)
            git(self.folder, "checkout", self.last_good, "--", self.lock, self.reports)
        # Git ignores the weights, and in a project from `stepgraph init` it ignores the code too.
        for name in [Path("weights"), *code_links()]:
            if (self.project / name).exists() and not (link := self.folder / name).exists():
                link.parent.mkdir(exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to((self.project / name).resolve())
        # This edits the text, because a YAML writer would change the look of other lines.
        params = self.folder / "params.yaml"
        pattern = r"""(?m)^([^#\n]*\bsnapshot: *)["']?\d{4}-\d\d-\d\d["']?"""
        text, found = re.subn(pattern, rf'\1"{snapshot}"', read_text(params), count=1)
        if not found:
            raise StepgraphError("params.yaml: crawl.snapshot: write it as YYYY-MM-DD")
        write_text(params, text)
        self._record(self.last_good)

    def _record(self, last_good: str | None) -> None:
        if self.claim:
            self.claim.head, self.claim.last_good = self.head, last_good
            self.claim.write(self.project)

    def _attach(self, aside: Path) -> None:
        """Make the worktree, if git does not know it. Its data, perhaps an unfinished crawl, goes `aside`."""
        try:
            admin = Path(git(self.folder, "rev-parse", "--absolute-git-dir"))
        except StepgraphError:
            admin = self.folder
        # In a project that was copied, the worktree still belongs to the original.
        ours = self.project / git(self.project, "rev-parse", "--git-common-dir") / "worktrees"
        if (self.folder / ".git").is_file() and admin.parent == ours.resolve():
            for stale in admin.glob("*.lock"):  # A git that was killed may have left them.
                stale.unlink()
            return
        if (self.folder / "data").exists():
            (self.folder / "data").rename(aside)
        shutil.rmtree(self.folder, ignore_errors=True)
        forced = ("--force", "--force")  # Git may remember one that was deleted, or left half made.
        git(self.project, "worktree", "add", *forced, "--detach", str(self.folder), self.head)

    def commit(self, message: str) -> str | None:
        """Move the branch to a commit of the results, and return that, or None if nothing changed."""
        git(self.folder, "add", "--force", "--", "params.yaml", self.labels, self.pipeline, self.lock)
        git(self.folder, "add", "--all", "--", self.reports)
        tree = git(self.folder, "write-tree")
        # In a fresh clone, the last good run is on a branch that was fetched, and there is no local one yet.
        commit = self.tip if self.last_good == self.head else self.last_good
        unchanged = commit and tree == git(self.project, "rev-parse", f"{commit}^{{tree}}")
        if not commit or not unchanged:
            # The last good run is the first parent, so that a diff with it is the refresh's own.
            merged = is_ancestor(self.project, self.head, self.last_good)
            parents = ["-p", self.last_good] + ["-p", self.head] * (not merged)
            commit = git(self.folder, "commit-tree", tree, *parents, feed=message, **AUTHOR)
        self.refuse_checked_out_branch()
        git(self.project, "update-ref", f"refs/heads/{self.branch}", commit, self.tip or "")
        return None if unchanged else commit
