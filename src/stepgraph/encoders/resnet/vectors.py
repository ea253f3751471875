"""ResNet-50's vectors of image files, through the cache."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stepgraph.compute.devices import device
from stepgraph.core.files import file_digest
from stepgraph.encoders.cache import Cache
from stepgraph.encoders.pretrained import RESNET
from stepgraph.encoders.settings import FeatureSettings, precision
from stepgraph.storage.images import open_image
from stepgraph.storage.pinned import PinnedFile

if TYPE_CHECKING:
    from stepgraph.encoders.resnet.network import ResNet

_CACHE = Cache("resnet", "encoders/resnet/network.py", "compute/layers.py")


@cache
def resnet(weights: PinnedFile | None) -> "ResNet":
    """Load the network. That takes seconds, which a run with a warm cache can skip."""
    from stepgraph.encoders.resnet.network import ResNet

    return ResNet(weights.checked() if weights else None)


def resnet_name(weights: PinnedFile | None) -> str:
    return f"sha256:{weights.sha256}" if weights else str(RESNET)


def image_vectors(paths: Iterable[Path | str], settings: FeatureSettings) -> Iterator[np.ndarray]:
    bfloat16 = precision(settings) == "bfloat16"
    return _CACHE.vectors(
        paths,
        lambda path: f"{file_digest(path)} {resnet_name(settings.resnet)} {bfloat16} {device()}",
        lambda new: resnet(settings.resnet).runner(bfloat16).each(new, open_image),
    )
