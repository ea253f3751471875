"""Method settings for the benchmarks that train models."""

from stages._run import Run
from stepgraph.core.params import read_params
from stepgraph.core.validation import Settings
from stepgraph.tasks.base import Task


def method_settings(run: Run, task: Task, name: str, **changes: object) -> Settings:
    """Return the settings that the data set trains a method with, with some of them changed."""
    where = f"{run.dataset_file}: {task.name}_methods.{name}"
    settings = task.settings_of(run.dataset.methods[task.name][name], read_params(), where)
    return settings.model_copy(update=changes)
