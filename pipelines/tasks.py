"""What all the flows' tasks share."""

from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from pipelines.jobs import JobCrashed
from stepgraph.core.errors import StepgraphError


def _may_pass(_task: Any, _run: Any, state: State[Any]) -> bool:
    """Tell whether a retry could help. Bad input fails the same way every time."""
    return isinstance(state.data, JobCrashed) or not isinstance(state.data, StepgraphError)


# Prefect caches nothing: DVC decides what runs.
retrying_task = task(retries=2, retry_delay_seconds=2, retry_condition_fn=_may_pass, cache_policy=NO_CACHE)


def runner(workers: int) -> TaskRunner[PrefectFuture[Any]]:
    return ThreadPoolTaskRunner(max_workers=workers)  # type: ignore[return-value]
