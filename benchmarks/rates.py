"""Each frozen network alone, on inputs that are ready: python -m benchmarks.rates [--device cuda]

It gives the rate, and the least cosine with float32 on the CPU. For OWL-ViT, that is of each image's best
region with the nearest one found.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch

from stepgraph.compute.devices import has_bfloat16, use_device
from stepgraph.compute.running import Runner
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders.back_ends.owlvit.back_end import OwlVitBackEnd
from stepgraph.encoders.back_ends.owlvit.detector import OwlVit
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


def main(device: Any) -> None:
    use_device(device)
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
        print(f"{name}: {rate(fast, inputs):.1f} a second, cosine {cosine:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    try:
        main(parser.parse_args().device)
    except StepgraphError as error:
        parser.exit(1, f"error: {error}\n")
