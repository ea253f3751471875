"""Each frozen network alone, on inputs that are ready: python -m benchmarks.rates [--device cuda]

It gives the rate, and the least cosine with float32 on the CPU. For a detector, that is of each image's best
region with the nearest one found. VinVL and GLIP have seeded weights, which cost the same, and their rates
include resizing.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice, repeat
from typing import Any

import numpy as np
import torch

from stepgraph.compute.devices import has_bfloat16, use_device
from stepgraph.compute.running import Runner
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders.back_ends.glip.detector import Glip
from stepgraph.encoders.back_ends.owlvit.back_end import OwlVitBackEnd
from stepgraph.encoders.back_ends.owlvit.detector import OwlVit
from stepgraph.encoders.back_ends.vinvl.detector import VinVl
from stepgraph.encoders.resnet.network import ResNet
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.siglip.network import Siglip
from stepgraph.starter.drawing.picture import draw
from stepgraph.starter.drawing.scene import parse_scene

SECONDS = 6


def rate(runner: Runner[Any, Any], inputs: Sequence[Any]) -> float:
    """Return the inputs handled in a second, not counting their decoding and resizing."""
    ready, bare = list(map(runner.prepare, inputs)), replace(runner, prepare=lambda pixels: pixels)
    results = bare.each(cycle(ready), lambda pixels: pixels)
    list(islice(results, len(ready)))  # the first pass lays the weights out
    return _per_second(results)


def _per_second(results: Iterator[Any]) -> float:
    start, done = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        next(results)
        done += 1
    return done / (time.perf_counter() - start)


def owlvit_runner(model: OwlVit, fast: bool) -> Runner[Any, Any]:
    settings = FeatureSettings(precision="auto" if fast else "float32")
    precision = OwlVitBackEnd(settings, BackEnds(), None).precision
    return model.runner(50, precision == "bfloat16", precision == "int8")


def _agreement(exact: Any, fast: Any) -> float:
    a, b = (
        np.atleast_2d(output["features"] if isinstance(output, dict) else output) for output in (exact, fast)
    )
    return float(torch.cosine_similarity(torch.tensor(a[:1]).float(), torch.tensor(b).float()).max())


def _papers_networks(image: Any, text: str, device: str) -> None:
    """Measure VinVL as the proposer and GLIP as the encoder, which each take one image at a time."""
    boxes = np.array([[0.2, 0.2, 0.8, 0.8]] * 50)
    networks: dict[str, Callable[[str], Callable[[Any], Any]]] = {
        "VinVL": lambda where: VinVl(None, where).regions,
        "GLIP": lambda where: partial(Glip(None, where).describe, boxes=boxes, text=text),
    }
    for name, load in networks.items():
        work = load(device)
        found = work(image)
        exact = found if device == "cpu" else load("cpu")(image)
        _show(name, _per_second(map(work, repeat(image))), _agreement(exact, found))


def _show(name: str, per_second: float, cosine: float) -> None:
    print(f"{name}: {per_second:.{1 if per_second >= 1 else 2}f} a second, cosine {cosine:.4f}", flush=True)


def main(choice: Any) -> None:
    device: Any = use_device(choice)
    images = [
        draw(parse_scene("bowl=bowl white; apple=round red in bowl"), "rates", n).image for n in range(4)
    ]
    texts = ["Put the apple in the bowl.", "Wait."]
    resnet, owlvit, siglip = ResNet(), OwlVit(), Siglip()
    networks: dict[str, tuple[Callable[[bool], Runner[Any, Any]], Sequence[Any]]] = {
        "ResNet-50": (lambda fast: resnet.runner(fast and has_bfloat16()), images),
        "OWL-ViT": (lambda fast: owlvit_runner(owlvit, fast), images),
        "SigLIP, images": (lambda fast: siglip.image_runner(fast and has_bfloat16()), images),
        "SigLIP, texts": (lambda fast: siglip.text_runner(fast and has_bfloat16()), texts),
    }
    for name, (runner, inputs) in networks.items():
        use_device("cpu", quiet=True)
        exact = list(map(runner(False), inputs))
        use_device(device, quiet=True)
        fast = runner(True)
        cosine = min(map(_agreement, exact, map(fast, inputs)))
        _show(name, rate(fast, inputs), cosine)
    _papers_networks(images[0], texts[0], device)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    try:
        main(parser.parse_args().device)
    except StepgraphError as error:
        parser.exit(1, f"error: {error}\n")
