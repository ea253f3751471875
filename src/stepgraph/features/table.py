"""The feature table: one row per step and image."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from stepgraph.console import progress, say
from stepgraph.features.extract import ImageFeatures
from stepgraph.features.readable import without_images
from stepgraph.features.regions import REGION_SIZES, Describer, Description, Words
from stepgraph.features.settings import SEEDED, BackEnds, FeatureSettings
from stepgraph.procedure import Procedure, Step
from stepgraph.storage.files import digest, file_digest
from stepgraph.storage.parquet import open_table, stamped, write_rows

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
SHARDS = 8
OWLVIT = BackEnds()

Features = Mapping[str, ImageFeatures]  # by the image's path; a plain mapping is taken to be OWL-ViT's


class FeatureSet(dict[str, ImageFeatures]):
    """GLIP describes an image anew under each step's text, so its descriptions are kept by text too."""

    def __init__(self, back_ends: BackEnds) -> None:
        super().__init__()
        self.back_ends = back_ends
        self.by_text: dict[tuple[str, str], tuple[ImageFeatures, Words]] = {}

    def add(self, path: str, text: str, image: ImageFeatures, words: Words | None) -> None:
        self.setdefault(path, image)
        if words:
            self.by_text[path, text] = image, words

    @cached_property
    def describer(self) -> Describer:
        return Describer(FeatureSettings(), self.back_ends)


def region_size(features: Features) -> int:
    return REGION_SIZES[(features.back_ends if isinstance(features, FeatureSet) else OWLVIT).encoder]


def first_image(features: Features, step: Step) -> ImageFeatures:
    """The features of a step's first image, as the encoder saw it under that step's text."""
    if isinstance(features, FeatureSet) and features.by_text:
        return features.by_text[step.images[0], step.text][0]
    return features[step.images[0]]


def glip_words(features: Features, step: Step) -> Words:
    """Fused with the step's first image. A step with no image has no row, so GLIP reads it now."""
    if not isinstance(features, FeatureSet) or features.back_ends.encoder != "glip":
        raise ValueError("these features are not GLIP's")
    if step.images:
        return features.by_text[step.images[0], step.text][1]
    return features.describer.words_alone(step.text)


def shard_of(id_: str) -> int:
    """By a hash of the id, so that a new document changes only its own shard."""
    return int(digest(id_), 16) % SHARDS


def shard_table(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard}.parquet"


def _images(procedures: Iterable[Procedure]) -> dict[tuple[str, int, int], tuple[str, str]]:
    """Each row's image, and the text of its step."""
    return {
        (procedure.id, s, i): (image, step.text)
        for procedure in procedures
        for s, step in enumerate(procedure.steps)
        for i, image in enumerate(step.images)
    }


def compute_features(
    procedures: Iterable[Procedure], settings: FeatureSettings, back_ends: BackEnds = OWLVIT
) -> Features:
    found, describer = FeatureSet(back_ends), Describer(settings, back_ends)
    shots = list(dict.fromkeys(_images(procedures).values()))
    for (path, text), (image, _, words) in zip(
        progress(shots, "images"), describer.describe_each(shots), strict=True
    ):
        found.add(path, text, image, words)
    return found


def write_features(
    procedures: Iterable[Procedure],
    path: Path,
    settings: FeatureSettings,
    back_ends: BackEnds,
    unreadable: Container[str] = (),
) -> int:
    """Write the procedures' table, and return its number of rows.

    An `unreadable` image gets no row, and the others keep their positions.
    """
    images = sorted((key, shot) for key, shot in _images(procedures).items() if shot[0] not in unreadable)
    describer = Describer(settings, back_ends)

    def rows() -> Iterator[dict[str, Any]]:
        described = describer.describe_each([shot for _, shot in images])
        for ((id_, step, index), (image, _)), found in zip(
            progress(images, f"features {path.parent.name}/{path.stem}"), described, strict=True
        ):
            yield {"id": id_, "step": step, "image": index, "image_sha256": file_digest(image)} | _cells(
                found
            )

    write_rows(rows(), SCHEMA.with_metadata({**SCHEMA.metadata, **describer.made_by()}), path, ROWS_PER_GROUP)
    return len(images)


def _cells(found: Description) -> dict[str, Any]:
    arrays = found.image._asdict()
    if found.words:
        arrays |= {"words": found.words.vectors, "word_spans": found.words.spans}
    # Arrow takes a matrix only as a list of rows.
    return {name: a if a.ndim == 1 else list(a) for name, a in arrays.items()} | {"classes": found.classes}


def read_features(
    procedures: Sequence[Procedure], tables: Iterable[Path], back_ends: BackEnds | None = None
) -> Features:
    """The features of these procedures' images. Other rows are passed over.

    `back_ends` says where the weights are, which `glip_words` needs for the steps that have no image.
    """
    files = [open_table(table, SCHEMA) for table in tables]
    made_by = [{key.decode(): own.decode() for key, own in f.schema_arrow.metadata.items()} for f in files]
    if seeded := any(own["weights"] == SEEDED for own in made_by):
        warn_of_seeded("these features come from")
    if made_by and not back_ends:
        roles = {role: made_by[0][role] for role in ("proposer", "encoder")}
        back_ends = BackEnds.model_validate(roles | {"weights": SEEDED if seeded else None})

    wanted, found = _images(procedures), FeatureSet(back_ends or OWLVIT)
    for batch in (batch for file in files for batch in file.iter_batches(ROWS_PER_GROUP)):
        keys = zip(*(batch[name].to_pylist() for name in ("id", "step", "image")), strict=True)
        for row, key in enumerate(keys):
            if key in wanted:
                image = ImageFeatures(*_arrays(batch, row, ImageFeatures._fields))
                fused = found.back_ends.encoder == "glip"
                words = Words(*_arrays(batch, row, ("words", "word_spans"))) if fused else None
                found.add(*wanted[key], image, words)
    return found


def with_features(procedures: Iterable[Procedure], features: Features) -> list[Procedure]:
    """The procedures as a model can take them: without the images that could not be read, and have no row."""
    return [without_images(own, {i for i in own.all_images if i not in features}) for own in procedures]


def warn_of_seeded(subject: str) -> None:
    say(f"warning: {subject} seeded weights, which are random, so the results mean nothing")


def _arrays(batch: pa.RecordBatch, row: int, columns: Iterable[str]) -> Iterator[np.ndarray]:
    for values in (batch[name][row].values for name in columns):
        is_matrix = pa.types.is_list(values.type)
        yield np.array(values.flatten()).reshape(len(values), -1) if is_matrix else np.array(values)
