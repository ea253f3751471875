"""A stage's jobs as a Prefect flow, with a task for each. Only the driver talks to Prefect's server."""

from collections.abc import Callable, Sequence

from prefect import flow

from pipelines.jobs import Job, R
from pipelines.tasks import retrying_task, runner
from stepgraph.core.console import progress


def fan_out(
    stage: str,
    label: str,
    jobs: Sequence[Job[R]],
    run: Callable[[Job[R]], R],
    at_once: int,
    stop: Callable[[], None] = lambda: None,
) -> list[R]:
    """Return what `run` gives for each job. After a failure, `stop` ends the jobs that are under way."""
    # Prefect searches all through what a task is given and returns, so it sees only numbers and names.
    results: dict[int, R] = {}

    def run_job(number: int, item: str) -> None:
        results[number] = run(jobs[number])

    task = retrying_task(run_job).with_options(name=label, task_run_name="{item}")

    @flow(name=stage, task_runner=runner(at_once))
    def run_jobs() -> None:
        futures = [task.submit(number, job.item) for number, job in enumerate(jobs)]
        try:
            for number in progress(range(len(jobs)), label, size=lambda number: jobs[number].size):
                futures[number].result()
        except BaseException:
            stop()
            raise

    run_jobs()
    return [results[number] for number in range(len(jobs))]
