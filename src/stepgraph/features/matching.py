"""How well images show texts, judged by the detector."""

from collections.abc import Sequence

import numpy as np

from stepgraph.features.extract import image_features, name_vectors
from stepgraph.features.settings import FeatureSettings
from stepgraph.words import content_words


def match_images(images: Sequence[str], texts: Sequence[str], settings: FeatureSettings) -> np.ndarray:
    """Scores of shape (images, texts): how much more of a text's words an image shows than the others do."""
    words = [set(content_words(text)) for text in texts]
    vocabulary = sorted(set().union(*words))
    if not vocabulary:
        return np.zeros((len(images), len(texts)))
    names = name_vectors(vocabulary)
    logits = np.array([(image_features(image, settings).features @ names.T).max(0) for image in images])
    # Some words are seen everywhere, and some images excite every word. Neither says which goes with which.
    logits -= logits.mean(0)
    logits -= logits.mean(1, keepdims=True)
    uses = np.array([[word in own for own in words] for word in vocabulary])
    return np.asarray(logits @ uses / np.sqrt(np.maximum(uses.sum(0), 1)))
