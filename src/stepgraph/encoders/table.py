"""The feature table, with a row for each step and image. Reading it loads no network."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stepgraph.core.console import say
from stepgraph.core.files import digest
from stepgraph.core.procedure import Procedure, Step
from stepgraph.encoders.settings import SEEDED, BackEnds
from stepgraph.storage.parquet import open_table, stamped

FORMAT_VERSION = 2  # version 1 lacks the last three columns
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
        "classes": pa.list_(pa.string()),
        "words": pa.list_(pa.list_(pa.float16())),
        "word_spans": pa.list_(pa.list_(pa.int32())),
    },
    "features",
    FORMAT_VERSION,
)
ROWS_PER_GROUP = 128  # a row can take 400 kB
IMAGES_PER_SHARD = 256  # at most, on average. Each shard is a job, so a large crawl can use many workers.
OWLVIT = BackEnds()


class ImageFeatures(NamedTuple):
    image_vector: np.ndarray  # (2048,)
    boxes: np.ndarray  # (regions, 4)
    scores: np.ndarray  # (regions,)
    features: np.ndarray  # (regions, size)


class Words(NamedTuple):
    """A back end's encoding of a text, with a row for each word piece."""

    vectors: np.ndarray  # (pieces, size)
    spans: np.ndarray  # (pieces, 2), which is 0, 0 for the pieces that frame a passage


Features = Mapping[str, ImageFeatures]  # by the image's path; a plain mapping is taken to be OWL-ViT's


class FeatureSet(dict[str, ImageFeatures]):
    """Features by image path. GLIP's depend on the step's text, so they are also kept by path and text."""

    def __init__(self, back_ends: BackEnds) -> None:
        super().__init__()
        self.back_ends = back_ends
        self.by_text: dict[tuple[str, str], tuple[ImageFeatures, Words]] = {}
        self.classes: dict[str, list[str]] = {}  # each region's name, if the proposer gives them

    def add(
        self, path: str, text: str, image: ImageFeatures, classes: list[str] | None, words: Words | None
    ) -> None:
        self.setdefault(path, image)
        if classes:
            self.classes.setdefault(path, classes)
        if words:
            self.by_text[path, text] = image, words


def first_image(features: Features, step: Step) -> ImageFeatures:
    """Return the features of a step's first image, as the encoder saw it under that step's text."""
    if isinstance(features, FeatureSet) and features.by_text:
        return features.by_text[step.images[0], step.text][0]
    return features[step.images[0]]


def shards(procedures: Sequence[Procedure], folder: Path) -> dict[Path, list[Procedure]]:
    """Return the tables to write in a folder, each with its documents.

    Their number is a power of two, so that it seldom changes, and a new document changes only one table.
    """
    images = sum(len(procedure.all_images) for procedure in procedures)
    return _divided(procedures, folder, 2 ** (max(images - 1, 0) // IMAGES_PER_SHARD).bit_length())


def stored_shards(procedures: Sequence[Procedure], folder: Path) -> dict[Path, list[Procedure]]:
    """Return the tables that a folder has, each with those of the documents that belong to it."""
    return _divided(procedures, folder, max(len(list(folder.glob("shard-*.parquet"))), 1))


def _divided(procedures: Sequence[Procedure], folder: Path, count: int) -> dict[Path, list[Procedure]]:
    members: list[list[Procedure]] = [[] for _ in range(count)]
    for procedure in procedures:
        members[int(digest(procedure.id), 16) % count].append(procedure)
    return {folder / f"shard-{number}.parquet": shard for number, shard in enumerate(members)}


def row_images(procedures: Iterable[Procedure]) -> dict[tuple[str, int, int], tuple[str, str]]:
    """Return each row's image and step text, by the document's id, the step and the image's position."""
    return {
        (procedure.id, s, i): (image, step.text)
        for procedure in procedures
        for s, step in enumerate(procedure.steps)
        for i, image in enumerate(step.images)
    }


def read_features(
    procedures: Sequence[Procedure], tables: Iterable[Path], back_ends: BackEnds | None = None
) -> Features:
    """Read the features of these procedures' images, and skip other rows.

    `back_ends` says where the weights are, which `encoder_words` needs for the steps that have no image.
    """
    files = [open_table(table, SCHEMA) for table in tables]
    made_by = [
        {key.decode(): value.decode() for key, value in f.schema_arrow.metadata.items()} for f in files
    ]
    if seeded := any(metadata["weights"] == SEEDED for metadata in made_by):
        warn_of_seeded("these features come from")
    if made_by and not back_ends:
        roles = {role: made_by[0][role] for role in ("proposer", "encoder")}
        back_ends = BackEnds.model_validate(roles | {"weights": SEEDED if seeded else None})

    wanted, features = row_images(procedures), FeatureSet(back_ends or OWLVIT)
    for batch in (batch for file in files for batch in file.iter_batches(ROWS_PER_GROUP)):
        keys = zip(*(batch[name].to_pylist() for name in ("id", "step", "image")), strict=True)
        for row, key in enumerate(keys):
            if key in wanted:
                image = ImageFeatures(*_arrays(batch, row, ImageFeatures._fields))
                fused = "words" in batch.column_names and batch["words"][row].is_valid
                words = Words(*_arrays(batch, row, ("words", "word_spans"))) if fused else None
                classes = batch["classes"][row].as_py() if "classes" in batch.column_names else None
                features.add(*wanted[key], image, classes, words)
    return features


def row_digests(procedures: Sequence[Procedure], tables: Iterable[Path]) -> dict[str, str]:
    """Return a hash of each procedure's rows and of what made them, whichever table they are in."""
    hashers = {procedure.id: hashlib.sha256() for procedure in procedures}
    for file in (open_table(table, SCHEMA) for table in tables):
        made_by = repr(sorted(file.schema_arrow.metadata.items())).encode()
        for batch in file.iter_batches(ROWS_PER_GROUP):
            for row, id_ in enumerate(batch["id"].to_pylist()):
                if hasher := hashers.get(id_):
                    hasher.update(made_by)
                    for column in batch.columns:
                        hasher.update(_content(column.slice(row, 1)))
    return {id_: hasher.hexdigest() for id_, hasher in hashers.items()}


def _content(values: pa.Array) -> bytes:
    """Return the values as bytes. Arrow's own buffers will not do, as they hold neighbouring rows too."""
    while pa.types.is_list(values.type):
        values = values.flatten()
    if pa.types.is_string(values.type):
        return repr(values.to_pylist()).encode()
    return bytes(values.to_numpy(zero_copy_only=False).tobytes())


def warn_of_seeded(subject: str) -> None:
    say(f"warning: {subject} seeded weights, which are random, so the results mean nothing")


def _arrays(batch: pa.RecordBatch, row: int, columns: Iterable[str]) -> Iterator[np.ndarray]:
    for values in (batch[name][row].values for name in columns):
        is_matrix = pa.types.is_list(values.type)
        yield np.array(values.flatten()).reshape(len(values), -1) if is_matrix else np.array(values)
