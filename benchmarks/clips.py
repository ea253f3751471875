"""Keyframes and alignment on real clips: python -m benchmarks.clips FOLDER.

FOLDER has `clips.jsonl`, with a `clip` and its `step` on each line. The clips are joined in random orders,
whole for the keyframes; then trimmed to unequal lengths, with two more steps that have no clip.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import ffmpeg
import numpy as np

from stages._run import Run
from stepgraph.curate.align import share_out
from stepgraph.curate.keyframes.extract import extract_keyframes
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.curate.settings import AlignSettings
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import match_images
from stepgraph.readers.ffmpeg import run_ffmpeg

TRIALS = 40
UNFILMED = [
    "Preheat the oven to 180 degrees",
    "Let it rest for ten minutes",
    "Wash your hands",
    "Season with salt and pepper",
    "Bring a pot of water to the boil",
    "Serve at once",
    "Refrigerate for one hour",
    "Bake for 20 minutes",
    "Let cool before serving",
    "Boil the pasta",
    "Toast the bread",
    "Microwave for 30 seconds",
    "Grease a baking tray",
    "Squeeze in the lemon juice",
    "Drain the rice",
]


def join(clips: Sequence[Path], seconds: Sequence[float], video: Path) -> None:
    parts = [
        ffmpeg.input(str(clip)).video.filter("fps", 10).filter("setsar", 1).trim(end=length)
        for clip, length in zip(clips, seconds, strict=True)
    ]
    run_ffmpeg(ffmpeg.concat(*parts).output(str(video), preset="ultrafast", qp=0), video)


def main(folder: Path, seed: int = 0) -> None:
    run, rng = Run("starter"), random.Random(seed)
    match = partial(match_images, settings=run.params("features", FeatureSettings))
    clips = [json.loads(line) for line in (folder / "clips.jsonl").read_text().splitlines()]
    sizes, scenes, matched = [], [], Counter[int]()
    with tempfile.TemporaryDirectory() as scratch:

        def keyframes(seconds: Sequence[float]) -> tuple[list[str], np.ndarray]:
            """Join the clips, and return each keyframe's path and the index of its clip."""
            join([folder / entry["clip"] for entry in clips], seconds, video := Path(scratch, "joined.mp4"))
            kept = extract_keyframes(video, Path(scratch), run.params("keyframes", KeyframeSettings)).kept
            return [str(frame.path) for frame in kept], np.digitize(
                [f.time for f in kept], np.cumsum(seconds)
            )

        for _ in range(TRIALS):
            rng.shuffle(clips)
            paths, sources = keyframes([5] * len(clips))
            sizes.append(len(paths))
            scenes.append(len(set(sources)))

            paths, sources = keyframes([rng.randint(3, 10) / 2 for _ in clips])
            texts = [entry["step"] for entry in clips]
            for text in rng.sample(UNFILMED, 2):
                texts.insert(rng.randint(0, len(texts)), text)
            assigned = share_out(paths, texts, match, run.params("align", AlignSettings))
            right = {c for c, j in zip(sources, assigned, strict=True) if texts[j] == clips[c]["step"]}
            matched[len(right)] += 1
    print(f"whole: {min(sizes)} to {max(sizes)} keyframes, from {min(scenes)} or more scenes")
    for steps, trials in sorted(matched.items()):
        print(f"trimmed: {steps} steps got a frame of their own clip in {trials} of {TRIALS} trials")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
