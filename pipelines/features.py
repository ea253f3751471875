"""Image features, with a task for each shard of documents."""

from pathlib import Path
from typing import NamedTuple

from prefect import flow

from pipelines.tasks import retrying_task, runner
from pipelines.workers import settle
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import progress
from stepgraph.core.files import remove_partial_files
from stepgraph.encoders.describer import write_features
from stepgraph.encoders.readable import unreadable_images
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.table import SHARDS, shard_of, shard_table
from stepgraph.storage.tables import read_table


class Written(NamedTuple):
    rows: int
    unreadable: set[str]


@retrying_task
def shard_features(
    table: Path,
    shard: int,
    out: Path,
    settings: FeatureSettings,
    back_ends: BackEnds,
    compute: ComputeSettings | None = None,
) -> Written:
    settle(compute)
    procedures = read_table(table, lambda id_: shard_of(id_) == shard)
    unreadable = unreadable_images(image for procedure in procedures for image in procedure.all_images)
    return Written(
        write_features(procedures, shard_table(out, shard), settings, back_ends, unreadable), unreadable
    )


@flow(name="features", task_runner=runner(1))
def all_features(
    table: Path,
    out: Path,
    settings: FeatureSettings,
    back_ends: BackEnds,
    compute: ComputeSettings | None = None,
) -> Written:
    """Write the features of a table's procedures. An image that cannot be read is named, and gets no row."""
    futures = [shard_features.submit(table, n, out, settings, back_ends, compute) for n in range(SHARDS)]
    shards = [future.result() for future in progress(futures, f"{out.name} shards")]
    remove_partial_files(out)  # A worker that was killed may have left some.
    return Written(
        sum(shard.rows for shard in shards), {image for shard in shards for image in shard.unreadable}
    )
