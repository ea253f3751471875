"""python -m pipelines.refresh: run a refresh now, serve it on its schedule, or deploy it to a work pool."""

import os
import sys
from datetime import date, datetime
from typing import Annotated, Any

import typer
from prefect import Flow
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import PrefectException

from pipelines import QUIET
from pipelines.refresh.flow import PROJECT, refresh, refresh_settings
from pipelines.refresh.worktree import Worktree
from pipelines.server import answering_server, lasting_server, prefect_server
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.process import exit_on_error
from stepgraph.core.validation import validate

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
Dataset = Annotated[str, typer.Argument()]
ONE_AT_A_TIME = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


def _deployment(dataset: str) -> dict[str, Any]:
    Worktree(PROJECT, dataset)  # This reports a bad data set now, and not at the first scheduled run.
    settings = refresh_settings(PROJECT)
    when = {"cron": settings.schedule, "timezone": settings.timezone}
    return {
        "name": dataset,
        "parameters": {"dataset": dataset},
        "schedules": [validate(CronSchedule, when, "params.yaml: refresh")],
    }


@app.command()
def run(
    dataset: Dataset = "web",
    snapshot: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="In place of today.")
    ] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Promote it even if the gate is shut.")] = False,
    until: Annotated[str | None, typer.Option(help="Stop after this stage, and promote nothing.")] = None,
    job: Annotated[str | None, typer.Option(hidden=True)] = None,  # The Slurm scripts pass it.
) -> None:
    """Refresh once, now."""
    with prefect_server():
        refresh(dataset, snapshot.date() if snapshot else date.today(), accept, until, job)


@app.command()
def serve(dataset: Dataset = "web", port: int = 4200) -> None:
    """Refresh on the schedule until stopped. Starts a Prefect server, unless PREFECT_API_URL names one."""
    deployment = _deployment(dataset)
    with lasting_server(port) as address:
        say(f"serving refresh/{dataset}; see its runs at {address.removesuffix('/api')}")
        refresh.serve(**deployment, global_limit=ONE_AT_A_TIME, print_starting_message=False)


@app.command()
def deploy(pool: str, dataset: Dataset = "web") -> None:
    """Put the same deployment in a process work pool, whose workers can reach this folder."""
    deployment = _deployment(dataset)
    if not answering_server():
        raise StepgraphError("PREFECT_API_URL: must name the running Prefect server that has the work pool")
    ours = {name: value for name, value in os.environ.items() if name.startswith("STEPGRAPH_")}
    stored: Any = Flow.from_source(str(PROJECT), "pipelines/refresh/flow.py:refresh")
    job = {
        "command": f'"{sys.executable}" -m prefect.engine',
        "working_dir": str(PROJECT),
        "env": QUIET | ours,
    }
    try:
        stored.deploy(
            **deployment,
            concurrency_limit=ONE_AT_A_TIME,
            work_pool_name=pool,
            job_variables=job,
            print_next_steps=False,
        )
    except (ValueError, PrefectException) as error:
        raise StepgraphError(f"{pool}: {error}") from None


if __name__ == "__main__":
    with exit_on_error():
        app()
