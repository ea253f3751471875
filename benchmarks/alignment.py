"""How many images `align` gives to the right step: python -m benchmarks.alignment FILE.jsonl SPLIT...

Each procedure's images are taken from their steps, and given back in order.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from stages._run import Run
from stepgraph.core.console import progress
from stepgraph.curate.align import share_out
from stepgraph.curate.settings import AlignSettings
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import match_images
from stepgraph.storage.jsonl import read_jsonl


def main(corpus: Path, splits: list[str]) -> None:
    run = Run("starter")
    match = partial(match_images, settings=run.params("features", FeatureSettings))
    truth, aligned, even = list[int](), list[int](), list[int]()
    for procedure in progress([p for p in read_jsonl(corpus) if p.split in splits], "procedures"):
        images, texts = procedure.all_images, [step.text for step in procedure.steps]
        truth += [number for number, step in enumerate(procedure.steps) for _ in step.images]
        aligned += share_out(images, texts, match, run.params("align", AlignSettings)).tolist()
        even += [int((n + 0.5) / len(images) * len(texts)) for n in range(len(images))]
    for name, assigned in {"even spacing": even, "align": aligned}.items():
        print(f"{name}: {100 * np.equal(assigned, truth).mean():.1f}% of {len(truth)} images")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
