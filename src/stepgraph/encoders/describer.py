"""Computing features: any proposer's regions, described by any encoder."""

from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stepgraph.compute.devices import device
from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.core.procedure import Procedure, Step
from stepgraph.encoders.back_ends.registry import BACK_ENDS, chosen_back_ends
from stepgraph.encoders.cache import Arrays
from stepgraph.encoders.resnet.vectors import image_vectors, resnet_name
from stepgraph.encoders.settings import SEEDED, BackEnds, FeatureSettings, precision
from stepgraph.encoders.table import (
    OWLVIT,
    ROWS_PER_GROUP,
    SCHEMA,
    Features,
    FeatureSet,
    ImageFeatures,
    Words,
    row_images,
)
from stepgraph.encoders.weights import Weights, is_seeded
from stepgraph.storage.parquet import write_rows


class Description(NamedTuple):
    image: ImageFeatures
    classes: list[str] | None  # OWL-ViT gives none
    words: Words | None  # only an encoder that reads text gives them


class Describer:
    """A proposer and an encoder. Creating one checks their settings and weights, and loads no network."""

    def __init__(self, settings: FeatureSettings, back_ends: BackEnds) -> None:
        self.settings, self.back_ends, self.weights = settings, back_ends, Weights(back_ends)
        self.used = {
            name: back_end(settings, back_ends, self.weights.checkpoints.get(name))
            for name, back_end in chosen_back_ends(back_ends).items()
        }
        if unused := back_ends.options.keys() - self.used:
            raise StepgraphError(f"regions.options.{min(unused)}: is neither the proposer nor the encoder")
        self.proposer, self.encoder = self.used[back_ends.proposer], self.used[back_ends.encoder]

    def made_by(self) -> dict[str, str]:
        """Return what a table records of how its rows were made."""
        sources = " ".join(back_end.source for back_end in self.used.values())
        reduced = [back_end.precision for back_end in self.used.values() if back_end.precision != "float32"]
        return {
            "proposer": self.proposer.name,
            "encoder": self.encoder.name,
            "weights": SEEDED if is_seeded(self.back_ends) else sources,
            "image_weights": resnet_name(self.settings.resnet),
            "precision": reduced[0] if reduced else "float32",
            "image_precision": precision(self.settings),
            "device": device(),
        }

    def describe(self, shots: Sequence[tuple[str, str]]) -> Iterator[Description]:
        """Describe each pair of an image and its step's text."""
        images, top_k = [image for image, _ in shots], self.settings.top_k
        proposals, vectors = self.proposer.propose(images), image_vectors(images, self.settings)
        for (image, text), (regions, classes), vector in zip(shots, proposals, vectors, strict=True):
            regions = {name: column[:top_k] for name, column in regions.items()}
            if self.encoder is not self.proposer or self.encoder.reads_text or "features" not in regions:
                regions |= self.encoder.describe(image, regions["boxes"], text)
            yield Description(
                ImageFeatures(vector, regions["boxes"], regions["scores"], _half(regions["features"])),
                classes and classes[:top_k],
                _words(regions) if self.encoder.reads_text else None,
            )

    def words_alone(self, text: str) -> Words:
        """Return the encoder's word vectors for a step that has no image."""
        return _words(self.encoder.describe("", np.zeros((0, 4), np.float32), text))


def _half(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.float16:
        return values
    limit = np.finfo(np.float16).max
    return np.asarray(values.clip(-limit, limit), np.float16)


def _words(described: Arrays) -> Words:
    return Words(_half(described["words"]), described["word_spans"])


def region_size(features: Features) -> int:
    return BACK_ENDS[(features.back_ends if isinstance(features, FeatureSet) else OWLVIT).encoder].region_size


def encoder_words(features: Features, step: Step) -> Words:
    """Return the step's word vectors, fused with its first image.

    A step with no image has no row in the table, so it is encoded now.
    """
    if not isinstance(features, FeatureSet) or not BACK_ENDS[features.back_ends.encoder].reads_text:
        raise ValueError("the encoder of these features reads no text")
    if step.images:
        return features.by_text[step.images[0], step.text][1]
    return Describer(FeatureSettings(), features.back_ends).words_alone(step.text)


def compute_features(
    procedures: Iterable[Procedure], settings: FeatureSettings, back_ends: BackEnds = OWLVIT
) -> Features:
    features, describer = FeatureSet(back_ends), Describer(settings, back_ends)
    shots = list(dict.fromkeys(row_images(procedures).values()))
    for (path, text), found in zip(progress(shots, "images"), describer.describe(shots), strict=True):
        features.add(path, text, found.image, found.classes, found.words)
    return features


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
    images = sorted((key, shot) for key, shot in row_images(procedures).items() if shot[0] not in unreadable)
    describer = Describer(settings, back_ends)

    def rows() -> Iterator[dict[str, Any]]:
        described = describer.describe([shot for _, shot in images])
        for ((id_, step, index), (image, _)), description in zip(
            progress(images, f"features {path.parent.name}/{path.stem}"), described, strict=True
        ):
            yield {"id": id_, "step": step, "image": index, "image_sha256": file_digest(image)} | _cells(
                description
            )

    write_rows(rows(), SCHEMA.with_metadata({**SCHEMA.metadata, **describer.made_by()}), path, ROWS_PER_GROUP)
    return len(images)


def _cells(description: Description) -> dict[str, Any]:
    arrays = description.image._asdict()
    if description.words:
        arrays |= {"words": description.words.vectors, "word_spans": description.words.spans}
    # Arrow takes a matrix only as a list of rows.
    return {name: array if array.ndim == 1 else list(array) for name, array in arrays.items()} | {
        "classes": description.classes
    }
