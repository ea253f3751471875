"""Procedures as a Parquet table: one row each, with the same fields as in JSON Lines."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa

from stepgraph.core.procedure import FORMAT_VERSION, Origins, Procedure
from stepgraph.core.validation import validate
from stepgraph.storage import media
from stepgraph.storage.parquet import read_rows, stamped, write_rows

TEXT, INDEX, NUMBER = pa.string(), pa.int32(), pa.float64()

ENTITY = {
    "start": INDEX,
    "end": INDEX,
    "text": TEXT,
    "image": INDEX,
    "boxes": pa.list_(pa.list_(NUMBER)),
    "box_scores": pa.list_(NUMBER),
}
STEP = {
    "text": TEXT,
    "section": TEXT,
    "images": pa.list_(TEXT),
    "image_licences": pa.list_(TEXT),
    "videos": pa.list_(TEXT),
    "split_from": INDEX,
    "is_step": pa.bool_(),
    "after": pa.list_(INDEX),
    "after_scores": pa.list_(NUMBER),
    "entities": pa.list_(pa.struct(ENTITY)),
}
PROCEDURE = {
    "format_version": INDEX,
    **dict.fromkeys(["id", "title", "url", "language", "licence", "corpus", "site", "fetched"], TEXT),
    **dict.fromkeys(["topics", "ingredients", "things_needed", "videos", "embeds"], pa.list_(TEXT)),
    **dict.fromkeys(["sections", "split", "labelled_by", "labeller"], TEXT),
    "confidence": NUMBER,
    "origins": pa.struct(dict.fromkeys(Origins.model_fields, TEXT)),
    "steps": pa.list_(pa.struct(STEP)),
}
SCHEMA = stamped(PROCEDURE, "procedures", FORMAT_VERSION)


def write_table(procedures: Iterable[Procedure], path: Path) -> None:
    """Write the procedures sorted by id, so that the bytes do not depend on the order of processing."""
    ordered = sorted(procedures, key=lambda procedure: procedure.id)
    write_rows((media.relative(procedure, path).model_dump() for procedure in ordered), SCHEMA, path)


def read_table(path: Path, wanted: Callable[[str], bool] = lambda _: True) -> list[Procedure]:
    """Return the procedures whose id `wanted` accepts."""
    rows = ((n, row) for n, row in enumerate(read_rows(path, SCHEMA)) if wanted(row["id"]))
    return [media.absolute(validate(Procedure, row, f"{path}: row {n}"), path) for n, row in rows]
