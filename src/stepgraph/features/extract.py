"""Features of image files and texts, through a cache that lets a stopped run resume."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stepgraph.features.cache import Arrays, cached
from stepgraph.features.settings import FeatureSettings
from stepgraph.pretrained import OWLVIT, RESNET, SIGLIP, TEXT_ENCODERS
from stepgraph.storage import images
from stepgraph.storage.files import digest, file_digest
from stepgraph.storage.pinned import PinnedFile

if TYPE_CHECKING:
    from stepgraph.features.owlvit import OwlVit
    from stepgraph.features.resnet import ResNet
    from stepgraph.features.siglip import Siglip


class ImageFeatures(NamedTuple):
    image_vector: np.ndarray  # (2048,)
    boxes: np.ndarray  # (regions, 4)
    scores: np.ndarray  # (regions,)
    features: np.ndarray  # (regions, size)


# A model takes seconds to import and load, which a run with a warm cache can skip.
@cache
def _resnet(weights: PinnedFile | None) -> "ResNet":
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


def _cached_vector(module: str, recipe: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return cached(module, recipe, lambda: {"vector": compute()})["vector"]


def resnet_name(weights: PinnedFile | None) -> str:
    return f"sha256:{weights.sha256}" if weights else str(RESNET)


def image_vector(path: Path | str, weights: PinnedFile | None = None) -> np.ndarray:
    recipe = f"{file_digest(path)} {resnet_name(weights)}"
    return _cached_vector("resnet", recipe, lambda: _resnet(weights).vector(images.open_image(path)))


def precision(settings: FeatureSettings) -> str:
    """bfloat16 is faster than float32 on a processor that has it, and much slower on one that does not."""
    if settings.precision != "auto":
        return settings.precision
    import torch

    return "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"


def owlvit_regions(path: Path | str, top_k: int, settings: FeatureSettings) -> Arrays:
    bfloat16 = precision(settings) == "bfloat16"
    recipe = f"{file_digest(path)} {OWLVIT} {top_k} {bfloat16}"
    return cached("owlvit", recipe, lambda: _owlvit().regions(images.open_image(path), top_k, bfloat16))


def image_features(path: Path | str, settings: FeatureSettings) -> ImageFeatures:
    """With OWL-ViT as the proposer and the encoder. `regions.Describer` takes any."""
    return ImageFeatures(
        image_vector(path, settings.resnet), **owlvit_regions(path, settings.top_k, settings)
    )


def name_vectors(names: Sequence[str]) -> np.ndarray:
    """One row per name, whose dot product with a region's features is the detector's logit."""
    return _owlvit().name_vectors(names)


def siglip_image(path: Path | str, settings: FeatureSettings) -> np.ndarray:
    bfloat16 = precision(settings) == "bfloat16"
    recipe = f"image {file_digest(path)} {SIGLIP} {bfloat16}"
    return _cached_vector("siglip", recipe, lambda: _siglip().image_vector(images.open_image(path), bfloat16))


def siglip_text(text: str, settings: FeatureSettings) -> np.ndarray:
    bfloat16 = precision(settings) == "bfloat16"
    recipe = f"text {digest(text)} {SIGLIP} {bfloat16}"
    return _cached_vector("siglip", recipe, lambda: _siglip().text_vector(text, bfloat16))


def stored_token_states(texts: tuple[str, ...], encoder: str, layers: int) -> Arrays:
    """`tokens.token_states` through the cache, for training, which reads the same documents many times."""
    from stepgraph.features.tokens import token_states

    recipe = f"{texts!r} {TEXT_ENCODERS[encoder]} {layers}"
    return cached("tokens", recipe, lambda: token_states(texts, encoder, layers))
