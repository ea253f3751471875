"""How well images show texts, judged by the detector."""

from collections.abc import Sequence

import numpy as np

from stepgraph.features.extract import image_features, name_vectors
from stepgraph.features.settings import FeatureSettings
from stepgraph.words import content_words

# Beside a text's best-seen word: the word that has gained most since the image before, and the whole text.
GAIN, WHOLE = 0.5, 0.3


def match_images(images: Sequence[str], texts: Sequence[str], settings: FeatureSettings) -> np.ndarray:
    """Log-odds of shape (images, texts). The images are in order, and are compared with one another."""
    words = [set(content_words(text)) for text in texts]
    vocabulary = sorted(set().union(*words))
    names = name_vectors([*texts, *vocabulary])
    logits = np.array([(image_features(image, settings).features @ names.T).max(0) for image in images])
    scores = WHOLE * _centred(logits[:, : len(texts)])
    if vocabulary:
        seen = _centred(logits[:, len(texts) :])
        gained = np.diff(seen, axis=0, prepend=0)
        for position, own in enumerate(words):
            # The best word and not the sum, because most of a step's words name nothing that can be seen.
            columns = [word in own for word in vocabulary]
            scores[:, position] += seen[:, columns].max(1, initial=-1)
            scores[:, position] += GAIN * gained[:, columns].max(1, initial=0)
    return np.asarray(scores)


def _centred(logits: np.ndarray) -> np.ndarray:
    """Some names are seen everywhere, and some images excite every name. Neither tells them apart."""
    return np.asarray(logits - logits.mean(0) - logits.mean(1, keepdims=True) + logits.mean())
