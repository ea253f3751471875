"""Time and memory of each back end: python -m benchmarks.back_ends PHOTO...

Each runs in a process of its own, with no cache. VinVL and GLIP have seeded weights, which cost the same.
"""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from PIL import Image

from stepgraph.storage.images import open_image

STEP = "Fry the onions in the oil until they are soft, then add the garlic."


def load(back_end: str) -> Callable[[Image.Image], object]:
    if back_end == "vinvl":
        from stepgraph.encoders.back_ends.vinvl.detector import VinVl

        return VinVl(None).regions
    if back_end == "glip":
        from stepgraph.encoders.back_ends.glip.detector import Glip

        glip, boxes = Glip(None), np.array([[0.2, 0.2, 0.8, 0.8]] * 50)
        return lambda image: glip.describe(image, boxes, STEP)
    from stepgraph.encoders.back_ends.owlvit.detector import OwlVit

    owlvit = OwlVit()
    return owlvit.runner(50, bfloat16=False)


def measure(back_end: str, photos: list[str]) -> tuple[float, float]:
    """Return the seconds for each photo once the model is loaded, and the process's peak memory in GB."""
    work = load(back_end)
    start = time.perf_counter()
    for photo in photos:
        work(open_image(photo))
    return (time.perf_counter() - start) / len(photos), resource.getrusage(
        resource.RUSAGE_SELF
    ).ru_maxrss / 1e6


def main(photos: list[str]) -> None:
    seconds = {}
    for back_end in ("owlvit", "vinvl", "glip"):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds[back_end], peak = process.submit(measure, back_end, photos).result()
        ratio = seconds[back_end] / seconds["owlvit"]
        print(f"{back_end}: {seconds[back_end]:.1f} s a photo, {ratio:.1f} times owlvit's; {peak:.1f} GB")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
