"""Image features, with a task for each shard of documents."""

from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from pipelines.workers import settle
from stepgraph.compute.settings import ComputeSettings
from stepgraph.console import progress
from stepgraph.features.settings import BackEnds, FeatureSettings
from stepgraph.features.table import SHARDS, shard_of, shard_table, write_features
from stepgraph.storage.files import remove_partial_files
from stepgraph.storage.tables import read_table


@retrying_task
def shard_features(
    table: Path,
    shard: int,
    out: Path,
    settings: FeatureSettings,
    back_ends: BackEnds,
    compute: ComputeSettings | None = None,
) -> int:
    settle(compute)
    procedures = read_table(table, lambda id_: shard_of(id_) == shard)
    return write_features(procedures, shard_table(out, shard), settings, back_ends)


@flow(name="features", task_runner=runner(1))
def all_features(
    table: Path,
    out: Path,
    settings: FeatureSettings,
    back_ends: BackEnds,
    compute: ComputeSettings | None = None,
) -> int:
    """Write the features of a table's procedures, and return the number of rows."""
    futures = [shard_features.submit(table, n, out, settings, back_ends, compute) for n in range(SHARDS)]
    rows = sum(future.result() for future in progress(futures, f"{out.name} shards"))
    remove_partial_files(out)  # of a worker that was killed
    return rows
