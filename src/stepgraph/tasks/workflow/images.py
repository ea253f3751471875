"""What the workflow models take from a step's images: their ResNet-50 vectors."""

from collections.abc import Sequence

import numpy as np

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features

IMAGE_SIZE = 2048


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12))


def _vectors(step: Step, features: Features) -> np.ndarray:
    return np.array([features[image].image_vector for image in step.images], np.float32).reshape(
        -1, IMAGE_SIZE
    )


def image_vectors(step: Step, features: Features) -> np.ndarray:
    """Return a unit vector for each image."""
    return _unit(_vectors(step, features))


def mean_image(step: Step, features: Features) -> np.ndarray:
    """Return the direction of the images' mean (MM-ReS section 4.3), or zeros if there are none."""
    return _unit(_vectors(step, features).sum(0))


def image_similarities(steps: Sequence[Step], features: Features) -> np.ndarray:
    """Return the mean, greatest and least cosine of two steps' images, or zeros, as (steps, steps, 3)."""
    similarities = np.zeros((len(steps), len(steps), 3), np.float32)
    vectors = {number: image_vectors(step, features) for number, step in enumerate(steps) if step.images}
    for j, later in vectors.items():
        for i in (i for i in vectors if i < j):
            cosines = vectors[i] @ later.T
            similarities[i, j] = cosines.mean(), cosines.max(), cosines.min()
    return similarities
