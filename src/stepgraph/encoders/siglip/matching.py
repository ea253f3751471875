"""Scoring how well images match texts, through the cache."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stepgraph.compute.devices import device
from stepgraph.core.files import digest, file_digest
from stepgraph.encoders.cache import Cache
from stepgraph.encoders.pretrained import SIGLIP
from stepgraph.encoders.settings import FeatureSettings, precision
from stepgraph.storage.images import open_image

if TYPE_CHECKING:
    from stepgraph.encoders.siglip.network import Siglip

_CACHE = Cache("siglip", "encoders/siglip/network.py", "compute/layers.py")
# A text that names the dish suits all of its images, so its mean score is taken off. Only half of it,
# because a text that suits no image should still lose.
MEAN_SHARE = 0.5
SIGLIP_SIZE = 768


@cache
def _siglip() -> "Siglip":
    from stepgraph.encoders.siglip.network import Siglip

    return Siglip()


def siglip_images(paths: Iterable[Path | str], settings: FeatureSettings) -> Iterator[np.ndarray]:
    bfloat16 = precision(settings) == "bfloat16"
    return _CACHE.vectors(
        paths,
        lambda path: f"image {file_digest(path)} {SIGLIP} {bfloat16} {device()}",
        lambda new: _siglip().image_runner(bfloat16).each(new, open_image),
    )


def siglip_regions(
    shots: Iterable[tuple[str, np.ndarray]], settings: FeatureSettings
) -> Iterator[np.ndarray]:
    """Yield a unit vector for each box of each pair of an image and its boxes."""
    bfloat16 = precision(settings) == "bfloat16"

    return _CACHE.vectors(
        shots,
        lambda shot: (
            f"regions {file_digest(shot[0])} {digest(shot[1].tobytes())} {SIGLIP} {bfloat16} {device()}"
        ),
        lambda new: _siglip().regions(new, open_image, bfloat16),
    )


def siglip_texts(texts: Iterable[str], settings: FeatureSettings) -> Iterator[np.ndarray]:
    bfloat16 = precision(settings) == "bfloat16"
    return _CACHE.vectors(
        texts,
        lambda text: f"text {digest(text)} {SIGLIP} {bfloat16} {device()}",
        lambda new: _siglip().text_runner(bfloat16).each(new, str),
    )


def match_images(images: Sequence[str], texts: Sequence[str], settings: FeatureSettings) -> np.ndarray:
    """Return log-odds of shape (images, texts), up to a constant for each image."""
    image_vectors = np.array(list(siglip_images(images, settings)))
    text_vectors = np.array(list(siglip_texts(texts, settings)))
    logits = image_vectors @ text_vectors.T
    return np.asarray(logits - MEAN_SHARE * logits.mean(0))
