"""Finding unreadable images. Each is reported and left out, and the work goes on."""

from collections.abc import Container, Iterable
from pathlib import Path

import numpy as np

from stepgraph.core.console import progress, say
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import digest
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.cache import Cache
from stepgraph.storage.images import ImageError, decode, image_bytes

_CACHE = Cache("readable", "encoders/readable.py")


def warn(error: StepgraphError) -> None:
    say(f"warning: {error}; it is left out")


def unreadable_images(images: Iterable[str], report: OnError = warn) -> set[str]:
    """Return the images that cannot be read, and report each once.

    The cache remembers the good ones, so they are decoded only when new.
    """
    from stepgraph.compute.running import in_threads

    distinct, unreadable = list(dict.fromkeys(images)), set()
    for image, error in zip(progress(distinct, "checking images"), in_threads(_error, distinct), strict=True):
        if error:
            report(error)
            unreadable.add(image)
    return unreadable


def _error(image: str) -> ImageError | None:
    try:
        content = image_bytes(Path(image))
        _CACHE.get(digest(content), lambda: {"size": np.array(decode(content, image).image.size)})
    except ImageError as error:
        return error
    return None


def without_images(procedure: Procedure, removed: Container[str]) -> Procedure:
    """Return the procedure without the `removed` images.

    Boxes in a removed image become unlabelled, and the others follow their images.
    """
    if not any(image in removed for image in procedure.all_images):
        return procedure
    steps = [
        step.keeping_images([i for i, image in enumerate(step.images) if image not in removed])
        for step in procedure.steps
    ]
    return procedure.model_copy(update={"steps": steps})
