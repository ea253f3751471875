"""Procedures from a file of either kind."""

from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure
from stepgraph.storage.jsonl import read_jsonl


def read_procedures(path: Path) -> list[Procedure]:
    from stepgraph.storage.tables import read_table  # pyarrow would slow `--help`

    procedures = read_table(path) if path.suffix == ".parquet" else read_jsonl(path)
    if not procedures:
        raise StepgraphError(f"{path}: holds no procedures")
    return procedures
