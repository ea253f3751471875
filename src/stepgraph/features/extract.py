"""Features of image files and texts, through a cache that lets a stopped run resume."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stepgraph.compute.devices import device, has_bfloat16, has_int8
from stepgraph.features.cache import Arrays, cached, each_cached
from stepgraph.features.settings import FeatureSettings
from stepgraph.pretrained import OWLVIT, RESNET, SIGLIP, TEXT_ENCODERS
from stepgraph.storage.files import digest, file_digest
from stepgraph.storage.images import open_image
from stepgraph.storage.pinned import PinnedFile

if TYPE_CHECKING:
    from stepgraph.features.owlvit import OwlVit
    from stepgraph.features.resnet import ResNet
    from stepgraph.features.siglip import Siglip

OWLVIT_PATCHES = 576
Paths = Iterable[Path | str]


class ImageFeatures(NamedTuple):
    image_vector: np.ndarray  # (2048,)
    boxes: np.ndarray  # (regions, 4)
    scores: np.ndarray  # (regions,)
    features: np.ndarray  # (regions, size)


# A model takes seconds to import and load, which a run with a warm cache can skip.
@cache
def resnet(weights: PinnedFile | None) -> "ResNet":
    from stepgraph.features.resnet import ResNet

    return ResNet(weights.checked() if weights else None)


@cache
def _owlvit() -> "OwlVit":
    from stepgraph.features.owlvit import OwlVit

    return OwlVit()


@cache
def _siglip() -> "Siglip":
    from stepgraph.features.siglip import Siglip

    return Siglip()


def resnet_name(weights: PinnedFile | None) -> str:
    return f"sha256:{weights.sha256}" if weights else str(RESNET)


def precision(settings: FeatureSettings) -> str:
    if settings.precision != "auto":
        return settings.precision
    return "bfloat16" if has_bfloat16() else "float32"


def owlvit_precision(settings: FeatureSettings) -> str:
    """OWL-ViT takes nearly all of the time, so where there is no bfloat16, `auto` tries 8 bits."""
    return (
        "int8" if settings.precision == "auto" and not has_bfloat16() and has_int8() else precision(settings)
    )


def _vectors(entries: Iterable[Arrays]) -> Iterator[np.ndarray]:
    return (entry["vector"] for entry in entries)


def _entries(vectors: Iterable[np.ndarray]) -> Iterator[Arrays]:
    return ({"vector": vector} for vector in vectors)


def image_vectors(paths: Paths, settings: FeatureSettings) -> Iterator[np.ndarray]:
    bfloat16 = precision(settings) == "bfloat16"
    entries = each_cached(
        "resnet",
        paths,
        lambda path: f"{file_digest(path)} {resnet_name(settings.resnet)} {bfloat16} {device()}",
        lambda new: _entries(resnet(settings.resnet).runner(bfloat16).each(new, open_image)),
    )
    return _vectors(entries)


def image_vector(path: Path | str, weights: PinnedFile | None = None) -> np.ndarray:
    """In float32."""
    return next(image_vectors([path], FeatureSettings(precision="float32", resnet=weights)))


def each_owlvit_regions(paths: Paths, top_k: int, settings: FeatureSettings) -> Iterator[Arrays]:
    bfloat16, int8 = (owlvit_precision(settings) == name for name in ("bfloat16", "int8"))
    return each_cached(
        "patches" if top_k == OWLVIT_PATCHES else "owlvit",
        paths,
        lambda path: f"{file_digest(path)} {OWLVIT} {top_k} {'int8' if int8 else bfloat16} {device()}",
        lambda new: _owlvit().runner(top_k, bfloat16, int8).each(new, open_image),
    )


def owlvit_regions(path: Path | str, top_k: int, settings: FeatureSettings) -> Arrays:
    return next(each_owlvit_regions([path], top_k, settings))


def image_features(path: Path | str, settings: FeatureSettings) -> ImageFeatures:
    """With OWL-ViT as the proposer and the encoder. `regions.Describer` takes any."""
    return ImageFeatures(
        next(image_vectors([path], settings)), **owlvit_regions(path, settings.top_k, settings)
    )


def name_vectors(names: Sequence[str]) -> np.ndarray:
    """One row per name, whose dot product with a region's features is the detector's logit."""
    return _owlvit().name_vectors(names)


def siglip_images(paths: Paths, settings: FeatureSettings) -> Iterator[np.ndarray]:
    bfloat16 = precision(settings) == "bfloat16"
    entries = each_cached(
        "siglip",
        paths,
        lambda path: f"image {file_digest(path)} {SIGLIP} {bfloat16} {device()}",
        lambda new: _entries(_siglip().image_runner(bfloat16).each(new, open_image)),
    )
    return _vectors(entries)


def siglip_texts(texts: Iterable[str], settings: FeatureSettings) -> Iterator[np.ndarray]:
    bfloat16 = precision(settings) == "bfloat16"
    entries = each_cached(
        "siglip",
        texts,
        lambda text: f"text {digest(text)} {SIGLIP} {bfloat16} {device()}",
        lambda new: _entries(_siglip().text_runner(bfloat16).each(new, str)),
    )
    return _vectors(entries)


def siglip_image(path: Path | str, settings: FeatureSettings) -> np.ndarray:
    return next(siglip_images([path], settings))


def siglip_text(text: str, settings: FeatureSettings) -> np.ndarray:
    return next(siglip_texts([text], settings))


def stored_token_states(texts: tuple[str, ...], encoder: str, layers: int) -> Arrays:
    """`tokens.token_states` through the cache, for training, which reads the same documents many times."""
    from stepgraph.features.tokens import token_states

    recipe = f"{texts!r} {TEXT_ENCODERS[encoder]} {layers} {device()}"
    return cached("tokens", recipe, lambda: token_states(texts, encoder, layers))
