"""DVC's stages as a refresh's Prefect tasks, each with a bar of its progress."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import cast
from uuid import UUID

from dvc.stage import PipelineStage
from prefect import Task, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import wait

from pipelines.jobs import batches
from pipelines.refresh import store
from pipelines.refresh.commands import Commands
from pipelines.refresh.worktree import Worktree
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import PROGRESS
from stepgraph.core.errors import StepgraphError
from stepgraph.core.params import read_section
from stepgraph.project.gate.settings import RefreshSettings

SIDE_BY_SIDE = 8  # Each stage keeps two processes on the driver while it waits for its worker.


def run_stages(
    stages: Sequence[PipelineStage], tree: Worktree, commands: Commands, settings: RefreshSettings
) -> None:
    has_cluster = bool(read_section("compute", ComputeSettings, tree.folder).ray)
    bar, done = _bar("refresh"), 0
    for group in _groups(stages) if has_cluster else ([stage] for stage in stages):
        names = ", ".join(stage.name for stage in group)
        update_progress_artifact(bar, 100 * done / len(stages), f"{done}/{len(stages)} stages; now {names}")
        # DVC's objects are not safe in threads, so they are all asked before any stage starts.
        tasks = [_task(stage.name, store.is_current(stage), tree, commands, settings) for stage in group]
        if len(tasks) == 1:
            states = [tasks[0](return_state=True)]
        else:
            wait(futures := [each.submit() for each in tasks])
            states = [future.state for future in futures]
        for stage, state in zip(group, states, strict=True):
            try:
                state.result()
            except StepgraphError as error:
                raise StepgraphError(
                    f"the stage {stage.name} failed, so nothing is promoted: {error}"
                ) from None
        done += len(group)
    update_progress_artifact(bar, 100, f"{done}/{len(stages)} stages")


def _bar(description: str) -> UUID:
    return cast(UUID, create_progress_artifact(0, description=description))


def _groups(stages: Sequence[PipelineStage]) -> Iterator[list[PipelineStage]]:
    """Yield the stages that can run side by side, which are those that train."""
    for trains, members in groupby(stages, store.trains):
        yield from batches(members, SIDE_BY_SIDE if trains else 1)


def _task(
    name: str, is_current: bool, tree: Worktree, commands: Commands, settings: RefreshSettings
) -> Task[[], None]:
    retries = 0 if name == "check" else settings.retries  # Bad settings fail every time.

    @task(name=name, retries=retries, retry_delay_seconds=settings.retry_seconds, cache_policy=NO_CACHE)
    def repro() -> None:
        if is_current:
            return
        bar = _bar(name)

        def show(line: str) -> None:
            if (match := PROGRESS.fullmatch(line)) and not match["indent"]:
                share = int(match["done"]) / int(match["total"]) if match["total"] else 0
                update_progress_artifact(bar, min(100 * share, 100), f"{name}: {line}")

        commands.dvc("repro", "--single-item", f"{tree.pipeline}:{name}", watch=show)
        update_progress_artifact(bar, 100, f"{name}: done")

    return repro
