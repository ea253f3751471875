"""Procedures in a file of any kind: JSON Lines, one of the pipeline's tables, or a published table."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from stepgraph.core.errors import OnError, StepgraphError, stop
from stepgraph.core.procedure import Procedure
from stepgraph.core.validation import validate
from stepgraph.storage.jsonl import read_jsonl, write_jsonl


def is_table(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def read_procedures(path: Path, on_error: OnError = stop, images: Path | None = None) -> list[Procedure]:
    """Read the procedures in a file of any kind. Each bad line of JSON Lines goes to `on_error`.

    A published table's images are saved in `images`, or else in a folder that lasts as long as the process.
    """
    errors: list[StepgraphError] = []

    def report(error: StepgraphError) -> None:
        errors.append(error)
        on_error(error)

    procedures = _read_parquet(path, images) if is_table(path) else read_jsonl(path, report)
    if not procedures and not errors:
        raise StepgraphError(f"{path}: holds no procedures")
    return procedures


def _read_parquet(path: Path, images: Path | None) -> list[Procedure]:
    # Importing pyarrow at the top would slow `--help`.
    from stepgraph.storage import parquet, published, tables

    kind = parquet.kind_of(path)
    if kind == published.LINKS:
        raise StepgraphError(f"{path}: is the `links` form of an export, which holds no text")
    if kind != published.WHOLE:
        return tables.read_table(path)
    if images is None:
        atexit.register(shutil.rmtree, images := Path(tempfile.mkdtemp()), ignore_errors=True)
    rows = published.published_rows(path, images)
    return [validate(Procedure, row, f"{path}: row {number}") for number, row in enumerate(rows)]


def write_procedures(procedures: Iterable[Procedure], path: Path) -> None:
    """Write the procedures in the format that the file's suffix names, as when they are read."""
    if is_table(path):
        from stepgraph.storage.tables import write_table

        write_table(procedures, path)
    else:
        write_jsonl(procedures, path)
