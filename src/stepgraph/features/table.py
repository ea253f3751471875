"""The feature table: one row per step and image."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from stepgraph.console import progress
from stepgraph.features.extract import ImageFeatures, image_features, precision, resnet_name
from stepgraph.features.settings import BackEnds, FeatureSettings
from stepgraph.pretrained import OWLVIT
from stepgraph.procedure import Procedure
from stepgraph.storage.files import file_digest
from stepgraph.storage.parquet import ROWS_PER_GROUP, open_table, stamped, write_rows

FORMAT_VERSION = 1
SCHEMA = stamped(
    {
        "id": pa.string(),
        "step": pa.int32(),
        "image": pa.int32(),
        "image_sha256": pa.string(),
        "image_vector": pa.list_(pa.float32()),
        "boxes": pa.list_(pa.list_(pa.float32())),
        "scores": pa.list_(pa.float32()),
        "features": pa.list_(pa.list_(pa.float16())),
    },
    "features",
    FORMAT_VERSION,
)

Features = Mapping[str, ImageFeatures]  # by the image's path


def _images(procedures: Iterable[Procedure]) -> dict[tuple[str, int, int], str]:
    return {
        (procedure.id, s, i): image
        for procedure in procedures
        for s, step in enumerate(procedure.steps)
        for i, image in enumerate(step.images)
    }


def compute_features(procedures: Iterable[Procedure], settings: FeatureSettings) -> Features:
    paths = dict.fromkeys(_images(procedures).values())
    return {path: image_features(path, settings) for path in progress(paths, "images")}


def write_features(
    procedures: Iterable[Procedure], path: Path, settings: FeatureSettings, back_ends: BackEnds
) -> int:
    """Write the procedures' table, and return its number of rows."""
    images = sorted(_images(procedures).items())

    def rows() -> Iterator[dict[str, Any]]:
        for (id_, step, index), image in progress(images, f"features {path.parent.name}/{path.stem}"):
            found = image_features(image, settings)
            key = {"id": id_, "step": step, "image": index, "image_sha256": file_digest(image)}
            # Arrow takes a matrix only as a list of rows.
            yield key | {name: a if a.ndim == 1 else list(a) for name, a in found._asdict().items()}

    made_by = {
        **back_ends.model_dump(),
        "weights": str(OWLVIT),
        "image_weights": resnet_name(settings.resnet),
        "precision": precision(settings),
    }
    write_rows(rows(), SCHEMA.with_metadata({**SCHEMA.metadata, **made_by}), path)
    return len(images)


def read_features(procedures: Sequence[Procedure], tables: Iterable[Path]) -> Features:
    """The features of these procedures' images. Other rows are passed over."""
    wanted, found = _images(procedures), {}
    for table in tables:
        for batch in open_table(table, SCHEMA).iter_batches(ROWS_PER_GROUP):
            keys = zip(*(batch[name].to_pylist() for name in ("id", "step", "image")), strict=True)
            for row, key in enumerate(keys):
                if key in wanted:
                    cells = (batch[name][row].values for name in ImageFeatures._fields)
                    found[wanted[key]] = ImageFeatures(*map(_array, cells))
    return found


def _array(values: pa.Array) -> np.ndarray:
    if pa.types.is_list(values.type):
        return np.array(values.flatten()).reshape(len(values), -1)
    return np.array(values)
