"""How well images show texts."""

from collections.abc import Sequence

import numpy as np

from stepgraph.features.extract import siglip_images, siglip_texts
from stepgraph.features.settings import FeatureSettings

# A text that names the dish suits all of its images, so its mean score is taken off. Only half of it,
# because a text that suits no image should still lose.
MEAN_SHARE = 0.5


def match_images(images: Sequence[str], texts: Sequence[str], settings: FeatureSettings) -> np.ndarray:
    """Log-odds of shape (images, texts), up to a constant for each image."""
    shown = np.array(list(siglip_images(images, settings)))
    said = np.array(list(siglip_texts(texts, settings)))
    logits = shown @ said.T
    return np.asarray(logits - MEAN_SHARE * logits.mean(0))
