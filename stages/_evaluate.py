"""What the evaluation stages of all tasks share."""

from collections.abc import Callable
from functools import partial

from pipelines.workers import run_on_worker
from stages._run import Run
from stepgraph.storage.models import write_choice
from stepgraph.storage.tables import read_table
from stepgraph.tasks.base import Task
from stepgraph.tasks.evaluation import Evaluation


def evaluate_task(run: Run, task: Task, evaluate: Callable[[Evaluation], str]) -> None:
    chosen = run_on_worker(run.compute, f"evaluating {task.name}", partial(_evaluate, run, task, evaluate))
    write_choice(run.models, task.name, chosen)


def _evaluate(run: Run, task: Task, evaluate: Callable[[Evaluation], str]) -> str:
    job = Evaluation(
        task,
        run.dataset.methods[task.name],
        run.dataset.predict_with.get(task.name),
        read_table(run.table("assemble", "labelled")),
        run.feature_tables("labelled"),
        run.dataset.regions,
        run.models,
        run.reports,
    )
    return evaluate(job)
