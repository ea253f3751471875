"""The part of the labelled documents that one task learns from."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from stepgraph.core.procedure import Procedure
from stepgraph.encoders.table import ROWS_PER_GROUP, SCHEMA
from stepgraph.storage.parquet import open_table
from stepgraph.training.data import TrainingData


def examples(labelled: Iterable[Procedure], layers: Sequence[str]) -> list[Procedure]:
    """Keep the documents that have the first of the `layers`, with no test split and no other label."""
    kept = []
    for procedure in labelled:
        is_usable = any(getattr(step, layers[0]) is not None for step in procedure.steps)
        if is_usable and procedure.split in TrainingData._fields:
            kept.append(bare := procedure.without_labels())
            for step, full in zip(bare.steps, procedure.steps, strict=True):
                for layer in layers:
                    setattr(step, layer, getattr(full, layer))
    return kept


def features_digest(procedures: Sequence[Procedure], tables: Iterable[Path]) -> str:
    """Return a hash of these procedures' feature rows, and of the metadata on what made them."""
    ids, hasher = {procedure.id for procedure in procedures}, hashlib.sha256()
    for file in (open_table(table, SCHEMA) for table in tables):
        hasher.update(repr(sorted(file.schema_arrow.metadata.items())).encode())
        for batch in file.iter_batches(ROWS_PER_GROUP):
            for row, id_ in enumerate(batch["id"].to_pylist()):
                for column in batch.columns if id_ in ids else ():
                    hasher.update(_content(column.slice(row, 1)))
    return hasher.hexdigest()


def _content(values: pa.Array) -> bytes:
    """Return the values as bytes. Arrow's own buffers will not do, as they hold neighbouring rows too."""
    while pa.types.is_list(values.type):
        values = values.flatten()
    if pa.types.is_string(values.type):
        return repr(values.to_pylist()).encode()
    return bytes(values.to_numpy(zero_copy_only=False).tobytes())
