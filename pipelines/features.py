"""Image features, with a task for each shard of documents."""

from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from stepgraph.console import progress
from stepgraph.features.settings import BackEnds, FeatureSettings
from stepgraph.features.table import write_features
from stepgraph.storage.files import digest
from stepgraph.storage.tables import read_table

SHARDS = 8


@retrying_task
def shard_features(table: Path, shard: int, out: Path, settings: FeatureSettings, back_ends: BackEnds) -> int:
    # By a hash of the id, so that a new document changes only its own shard.
    procedures = [p for p in read_table(table) if int(digest(p.id), 16) % SHARDS == shard]
    return write_features(procedures, out / f"shard-{shard}.parquet", settings, back_ends)


@flow(name="features", task_runner=runner(1))  # torch already uses every core
def all_features(table: Path, out: Path, settings: FeatureSettings, back_ends: BackEnds) -> int:
    """Write the features of a table's procedures, and return the number of rows."""
    futures = [shard_features.submit(table, shard, out, settings, back_ends) for shard in range(SHARDS)]
    return sum(future.result() for future in progress(futures, f"{out.name} shards"))
