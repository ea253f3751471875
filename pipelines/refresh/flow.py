"""The refresh, as a flow with a task for each of DVC's stages."""

from datetime import date
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from pipelines.refresh import store
from pipelines.refresh.commands import Commands
from pipelines.refresh.push import complete_push
from pipelines.refresh.stages import run_stages
from pipelines.refresh.worktree import Claim, Worktree, home_of, only_refresh
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, write_text
from stepgraph.core.params import read_section
from stepgraph.project.gate.checks import checks
from stepgraph.project.gate.settings import RefreshSettings
from stepgraph.project.gate.summary import summary
from stepgraph.project.runs.stored import StoredRun

PROJECT = Path.cwd()  # In a project from `init`, this file lies in the installation.


class GateShut(StepgraphError):
    pass


def refresh_settings(project: Path) -> RefreshSettings:
    return read_section("refresh", RefreshSettings, project)


@flow(name="refresh", flow_run_name="refresh-{dataset}")
def refresh(
    dataset: str = "web",
    snapshot: date | None = None,
    accept: bool = False,
    until: str | None = None,
    job: str | None = None,
) -> str | None:
    """Crawl as of `snapshot` (today), and return the new commit. `accept` lets a fall through the gate.

    It stops after the stage `until`, if there is one. `job` is a Slurm job that has claimed the project.
    """
    snapshot = snapshot or date.today()
    with only_refresh(PROJECT, job) as lock, naming(home_of(PROJECT)):
        tree = Worktree(PROJECT, dataset, Claim.read(PROJECT))
        if paths := tree.uncommitted_settings():
            say(f"warning: a refresh runs the last commit, without your changes to {', '.join(paths)}")
        tree.reset(snapshot)
        settings, commands = refresh_settings(tree.folder), Commands(PROJECT, tree.folder, lock)
        # While this holds the last good lock, the worktree's crawl has grown from that run, and is kept.
        unfinished = tree.folder.with_name(f"{dataset}.unfinished")
        try:
            _run_stages(tree, commands, settings, unfinished, until)
            if until:
                say(f"stopped after {until}, so nothing is promoted yet")
                return None
            commit = _promote(tree, commands, settings, snapshot, accept)
        except GateShut:
            unfinished.unlink()  # Pages in a layout that we cannot read have lost their media.
            raise
        except DvcException as error:
            raise StepgraphError(f"{tree.pipeline}: {' '.join(str(error).split())}") from None
        unfinished.unlink()
    say(f"{tree.branch} is now at {commit[:7]}" if commit else f"{tree.branch} holds these results already")
    return commit


def _run_stages(
    tree: Worktree, commands: Commands, settings: RefreshSettings, unfinished: Path, until: str | None
) -> None:
    commands.python("scripts/dataset.py", tree.dataset)
    store.share_settings(tree)
    last = StoredRun(PROJECT, tree.dataset, tree.last_good).read(tree.lock) or ""
    resumed = unfinished.exists() and unfinished.read_text() == last and (tree.folder / tree.crawl).is_dir()
    with Repo(str(tree.folder)) as repo:
        stages = store.stages_in_order(repo, tree, until)
        if not (resumed and tree.continues):  # It reads the whole cache, and a later job may hold GPUs.
            store.remove_damaged_objects(repo)
        if not resumed:
            unfinished.unlink(missing_ok=True)
            store.restore_crawl(repo, tree)
        store.restore_results(tree, commands, stages)
        write_text(unfinished, last)
        run_stages(stages, tree, commands, settings)


def _promote(
    tree: Worktree, commands: Commands, settings: RefreshSettings, snapshot: date, accept: bool
) -> str | None:
    last, run = StoredRun(PROJECT, tree.dataset, tree.last_good), StoredRun(tree.folder, tree.dataset)
    gate = checks(last, run, settings)
    falls, changed = "; ".join(str(check) for check in gate if not check.passed), summary(last, run, gate)
    title = f"Refresh {tree.dataset} as of {snapshot}" + (", accepting a fall" if falls and accept else "")
    create_markdown_artifact(changed, f"refresh-{tree.dataset}".lower().replace("_", "-"), title)
    if falls and not accept:
        raise GateShut(f"the gate is shut, so nothing is promoted: {falls}. The run is in {tree.folder}")

    @task(retries=settings.retries, retry_delay_seconds=settings.retry_seconds, cache_policy=NO_CACHE)
    def push() -> None:
        commands.dvc("push", tree.pipeline)
        complete_push(tree.folder, tree.pipeline)

    try:
        push()  # This comes first, so that no commit names data that the remote lacks.
    except StepgraphError as error:
        raise StepgraphError(f"dvc push failed, so nothing is promoted: {error}") from None
    return tree.commit(f"{title}\n\n{changed}\n")
