"""Parquet files stamped with what they hold and its format version."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, replacing

ROWS_PER_GROUP = 512


def stamped(fields: Mapping[str, pa.DataType], kind: str, version: int) -> pa.Schema:
    return pa.schema(fields, {"stepgraph_format": kind, "format_version": str(version)})


def write_rows(
    rows: Iterable[Mapping[str, Any]], schema: pa.Schema, path: Path, group_size: int = ROWS_PER_GROUP
) -> None:
    """Stream rows to a file, so that memory does not grow with the table."""
    remaining = iter(rows)
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        while group := list(islice(remaining, group_size)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _open(path: Path) -> pq.ParquetFile:
    with naming(path):
        path.stat()  # pyarrow's own message for a missing file is long.
        try:
            return pq.ParquetFile(path)
        except pa.ArrowInvalid:
            raise StepgraphError(f"{path}: not a Parquet file, or cut short") from None


def kind_of(path: Path) -> str:
    """Return the kind of table that the file's stamp names, or "" if it has no stamp."""
    return str((_open(path).schema_arrow.metadata or {}).get(b"stepgraph_format", b""), errors="replace")


def open_table(path: Path, schema: pa.Schema) -> pq.ParquetFile:
    """Open a file after checking that its stamp is the one in `schema`, or an earlier version."""
    file = _open(path)
    actual, expected = file.schema_arrow.metadata or {}, schema.metadata
    if actual.get(b"stepgraph_format") != expected[b"stepgraph_format"]:
        raise StepgraphError(f"{path}: not a stepgraph table of {expected[b'stepgraph_format'].decode()}")
    known_versions = [b"%d" % number for number in range(1, int(expected[b"format_version"]) + 1)]
    if (version := actual.get(b"format_version", b"?")) not in known_versions:
        raise StepgraphError(f"{path}: format version {version.decode()} needs a newer stepgraph")
    return file


def read_rows(path: Path, schema: pa.Schema) -> Iterator[dict[str, Any]]:
    """Yield the rows with the columns of `schema`, reading one row group at a time."""
    file = open_table(path, schema)
    for group in range(file.num_row_groups):
        yield from file.read_row_group(group, schema.names).to_pylist()
