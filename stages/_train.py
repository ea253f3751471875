"""What the two training stages share."""

import math
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path

from stages._run import Run
from stepgraph.console import say
from stepgraph.features.cache import PACKAGE
from stepgraph.features.table import read_features
from stepgraph.learning.checkpoints import checkpoints_in
from stepgraph.learning.data import training_data
from stepgraph.learning.registry import M, Registry
from stepgraph.procedure import Procedure
from stepgraph.storage.files import cache_folder, digest, file_digest
from stepgraph.storage.models import write_model
from stepgraph.storage.reports import write_csv
from stepgraph.storage.tables import read_table
from stepgraph.validation import Settings


def train(
    run: Run,
    task: str,
    models: Registry[M],
    kinds: Mapping[str, type[Settings]],
    usable: Callable[[Procedure], bool],
) -> Path:
    """Train the method that `run.key` names, and return its folder."""
    compute = run.use_device()
    name, settings = run.method(task, run.key, kinds)
    selection = run.dataset.methods(task)[run.key].train_on
    examples = run.data / "examples" / task
    data = training_data(read_table(examples / "procedures.parquet"), usable, task, selection)
    say(f"{run.key}: training on {len(data.train)} documents, validating on {len(data.validation)}")
    if not data.validation:
        say(f"{run.key}: no validation document has labels for {task}, so training gives no scores")
    features = read_features(
        data.train + data.validation, run.feature_tables("labelled"), run.dataset.regions
    )
    # A checkpoint serves only the same code, data and settings.
    files = [*sorted(PACKAGE.rglob("*.py")), *sorted(examples.iterdir())]
    recipe = [task, name, settings, selection, compute.device, version("torch"), *map(file_digest, files)]
    folder = run.models / task / run.key
    with checkpoints_in(cache_folder() / "training" / digest(repr(recipe))):
        model, curve = models[name].train(data, features, settings)
        write_model(model.save(), folder)
    rows = [{"round": n, "validation_f1": round(score, 1)} for n, score in curve if not math.isnan(score)]
    write_csv(rows, run.reports / "curves" / f"{task}_{run.key}.csv", ["round", "validation_f1"])
    return folder
