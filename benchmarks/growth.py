"""From `assemble` to an epoch of training, at two sizes: python -m benchmarks.growth [SMALL LARGE]

The sizes count documents, of 23 images each, all labelled. Seeded random vectors of 64 values, with 10
regions for an image, stand in for every frozen network. Each size has its own process. Start-up is not timed.
"""

import random
import resource
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.scale import sentences
from benchmarks.settings import method_settings
from stages._run import Run
from stepgraph.core.procedure import Entity, Procedure, Step
from stepgraph.core.words import word_spans
from stepgraph.curate.assemble import assemble
from stepgraph.curate.settings import AssembleSettings
from stepgraph.encoders import table
from stepgraph.encoders.describer import Description, write_features
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.table import ImageFeatures
from stepgraph.storage.tables import read_table, write_table
from stepgraph.tasks.grounding.methods.ranker.method import Ranker
from stepgraph.tasks.grounding.task import GROUNDING
from stepgraph.tasks.workflow.methods.tracker.method import Tracker
from stepgraph.tasks.workflow.task import WORKFLOW
from stepgraph.training.data import training_data

SIZE, REGIONS = 64, 10
IMAGES = (3, 3, 3, 3, 3, 3, 3, 2)  # of each step


def _noise(seed: str, *shape: int) -> np.ndarray:
    return np.random.default_rng(zlib.crc32(seed.encode())).standard_normal(shape, np.float32)


def stand_in_descriptions(_: Any, shots: Sequence[tuple[str, str]]) -> Iterator[Description]:
    for image, _text in shots:
        values = _noise(image, REGIONS + 1, SIZE + 1)
        corners = 0.5 / (1 + np.exp(values[1:, :2]))
        boxes, scores = np.hstack([corners, corners + 0.4]), corners[:, 0]
        yield Description(
            ImageFeatures(values[0, :SIZE], boxes, scores, values[1:].astype(np.float16)), None, None
        )


def stand_in_tokens(texts: Sequence[str], *_: Any) -> dict[str, np.ndarray]:
    tokens = [(number, span) for number, text in enumerate(texts) for span in word_spans(text)]
    states = _noise(texts[0], len(tokens), SIZE).astype(np.float16)
    return {
        "states": states,
        "text": np.array([n for n, _ in tokens]),
        "span": np.array([s for _, s in tokens]),
    }


def stand_in_names(names: Sequence[str]) -> np.ndarray:
    return np.asarray(_noise(" ".join(names), len(names), SIZE + 1) / 8)


STAND_INS = {
    "stepgraph.encoders.describer.Describer.describe": stand_in_descriptions,
    "stepgraph.encoders.describer.file_digest": lambda image: f"{zlib.crc32(image.encode()):064x}",
    "stepgraph.tasks.workflow.methods.tracker.inputs.stored_token_states": stand_in_tokens,
    "stepgraph.tasks.grounding.methods.ranker.reading.stored_token_states": stand_in_tokens,
    "stepgraph.encoders.back_ends.owlvit.back_end.name_vectors": stand_in_names,
    "stepgraph.tasks.grounding.methods.ranker.evidence.OWLVIT_SIZE": SIZE + 1,
}


def documents(count: int) -> Iterator[Procedure]:
    rng, entity = random.Random(0), Entity(start=0, end=1, boxes=[(0.2, 0.2, 0.6, 0.6)])
    for number in range(count):
        steps = [
            Step(
                text=sentences(rng, 1),
                images=[f"/{number}/{j}-{n}.jpg" for n in range(images)],
                after=[rng.randrange(j)] if j else [],
                entities=[entity.model_copy()],
            )
            for j, images in enumerate(IMAGES)
        ]
        yield Procedure(id=str(number), steps=steps)


def measure(count: int) -> tuple[dict[str, float], float]:
    """Return each part's seconds, and the peak memory in GB."""
    run, marks = Run("public"), {}
    small = {"epochs": 1, "networks": 1, "encoders": {"minilm": 1}}
    tracker = method_settings(run, WORKFLOW, "tracker", **small)
    ranker = method_settings(run, GROUNDING, "ranker", **small, box_epochs=1, candidates=REGIONS)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as patches:
        for name, stand_in in STAND_INS.items():
            patches.enter_context(patch(name, stand_in))
        folder = Path(scratch)
        write_table(documents(count), folder / "pages")
        marks["start"] = time.perf_counter()
        settings = run.params("assemble", AssembleSettings)
        write_table(
            assemble(
                read_table(folder / "pages"), settings, lambda images: (_noise(i, SIZE) for i in images)
            ).labelled,
            folder / "all",
        )
        marks["assemble"] = time.perf_counter()
        for path, procedures in table.shards(read_table(folder / "all"), folder).items():
            write_features(procedures, path, FeatureSettings(), BackEnds())
        data = training_data(read_table(folder / "all"), lambda _: True, "both")
        features = table.read_features(data.train + data.validation, sorted(folder.glob("*.parquet")))
        marks["feature storage"] = time.perf_counter()
        Tracker.train(data, features, tracker)
        marks["tracker"] = time.perf_counter()
        Ranker.train(data, features, ranker)
        marks["ranker"] = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return dict(zip(list(marks)[1:], np.diff(list(marks.values())).tolist(), strict=True)), peak


def main(small: int = 1000, large: int = 10_000) -> None:
    totals = []
    for count in (small, large):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak = process.submit(measure, count).result()
        totals.append(sum(seconds.values()))
        parts = ", ".join(f"{name} {elapsed:.1f}" for name, elapsed in seconds.items())
        print(f"{count * sum(IMAGES)} images: {totals[-1]:.1f} s ({parts}), {peak:.2f} GB", flush=True)
    print(f"{large / small:g} times the images took {totals[1] / totals[0]:.1f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
