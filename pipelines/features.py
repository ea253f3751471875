"""Image features, with a job for each shard of documents."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipelines.jobs import Job
from pipelines.workers import Workers
from stepgraph.core.files import remove_partial_files
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.describer import write_features
from stepgraph.encoders.readable import unreadable_images
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.table import shards


class Written(NamedTuple):
    rows: int
    unreadable: set[str]


def shard_features(
    procedures: list[Procedure], table: Path, settings: FeatureSettings, back_ends: BackEnds
) -> Written:
    unreadable = unreadable_images(image for procedure in procedures for image in procedure.all_images)
    return Written(write_features(procedures, table, settings, back_ends, unreadable), unreadable)


def all_features(
    workers: Workers,
    parts: Mapping[Path, Sequence[Procedure]],
    settings: FeatureSettings,
    back_ends: BackEnds,
) -> dict[Path, list[Written]]:
    """Write each part's tables in its folder. An image that cannot be read is named, and gets no row."""
    tables = {table: shard for folder, part in parts.items() for table, shard in shards(part, folder).items()}
    jobs = [
        Job(
            f"{table.parent.name}/{table.stem}",
            partial(shard_features, shard, table, settings, back_ends),
            sum(len(procedure.all_images) for procedure in shard),
        )
        for table, shard in tables.items()
    ]
    written: dict[Path, list[Written]] = {folder: [] for folder in parts}
    for table, result in zip(tables, workers.run_all("images", jobs), strict=True):
        written[table.parent].append(result)
    for folder in parts:
        remove_partial_files(folder)  # A worker that was killed may have left some.
    return written
