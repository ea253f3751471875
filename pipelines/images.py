"""Checking images and taking their ResNet-50 vectors, with a job for each batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from pipelines.jobs import Job, R, batches, name_of_batch
from pipelines.workers import Workers
from stepgraph.encoders.readable import unreadable_images
from stepgraph.encoders.resnet.vectors import image_vectors
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.table import IMAGES_PER_SHARD


def _jobs(images: Iterable[str], work: Callable[[list[str]], R]) -> list[Job[R]]:
    return [
        Job(name_of_batch([Path(image).name for image in batch]), partial(work, batch), len(batch))
        for batch in batches(images, IMAGES_PER_SHARD)
    ]


def find_unreadable(workers: Workers, images: Iterable[str]) -> set[str]:
    """Return the images that cannot be read, and report each once."""
    return set(chain(*workers.run_all("checking images", _jobs(dict.fromkeys(images), unreadable_images))))


def _vectors(images: list[str], settings: FeatureSettings) -> list[np.ndarray]:
    return list(image_vectors(images, settings))


def all_vectors(workers: Workers, settings: FeatureSettings, images: Sequence[str]) -> Iterator[np.ndarray]:
    results = workers.run_all("image vectors", _jobs(images, partial(_vectors, settings=settings)))[::-1]
    while results:
        yield from results.pop()  # The caller keeps smaller copies, so each batch is freed as it is read.
