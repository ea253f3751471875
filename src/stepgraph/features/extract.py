"""Features of image files and texts, through a cache that lets a stopped run resume."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import safetensors.numpy

from stepgraph.features.settings import FeatureSettings
from stepgraph.pretrained import OWLVIT, RESNET, SIGLIP, TEXT_ENCODERS
from stepgraph.storage import images
from stepgraph.storage.files import cache_folder, digest, file_digest, write_bytes
from stepgraph.storage.pinned import PinnedFile

if TYPE_CHECKING:
    from stepgraph.features.owlvit import OwlVit
    from stepgraph.features.resnet import ResNet
    from stepgraph.features.siglip import Siglip

Arrays = dict[str, np.ndarray]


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


@cache
def _code_version(module: str) -> str:
    sources = (Path(__file__).with_name(f"{module}.py"), Path(images.__file__))
    libraries = ("torch", "torchvision", "transformers", "pillow")
    return " ".join([*map(file_digest, sources), *map(version, libraries)])


def _cached(module: str, recipe: str, compute: Callable[[], Arrays]) -> Arrays:
    """`recipe` names the input, the weights and the settings."""
    key = digest(f"{recipe} {_code_version(module)}")
    entry = cache_folder() / module / key[:2] / f"{key}.safetensors"
    try:
        return safetensors.numpy.load(entry.read_bytes())
    except (OSError, safetensors.SafetensorError):
        arrays = compute()
        write_bytes(entry, safetensors.numpy.save(arrays))
        return arrays


def _cached_vector(module: str, recipe: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return _cached(module, recipe, lambda: {"vector": compute()})["vector"]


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


def image_features(path: Path | str, settings: FeatureSettings) -> ImageFeatures:
    top_k, bfloat16 = settings.top_k, precision(settings) == "bfloat16"
    recipe = f"{file_digest(path)} {OWLVIT} {top_k} {bfloat16}"
    regions = _cached("owlvit", recipe, lambda: _owlvit().regions(images.open_image(path), top_k, bfloat16))
    return ImageFeatures(image_vector(path, settings.resnet), **regions)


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
    return _cached("tokens", recipe, lambda: token_states(texts, encoder, layers))
