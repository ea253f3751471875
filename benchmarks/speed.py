"""Keyframes and region features beside the baseline: python -m benchmarks.speed CLIPS LABELLED.jsonl [MODELS]

CLIPS is a folder of 5-second clips, which become 10 minutes of 720p. The photos are those of LABELLED's
first 30 procedures outside the test split, which MODELS should not have seen.
Each time is that of a whole process, with an empty cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import ffmpeg

from benchmarks.rates import owlvit_runner, rate
from stepgraph.compute.devices import device_name, has_bfloat16, has_int8
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.back_ends.owlvit.detector import OwlVit
from stepgraph.encoders.resnet.network import ResNet
from stepgraph.encoders.table import read_features
from stepgraph.readers.ffmpeg import find_ffmpeg, run_ffmpeg
from stepgraph.storage.images import open_image
from stepgraph.storage.jsonl import read_jsonl, write_jsonl
from stepgraph.tasks.predictor import Predictor
from stepgraph.tasks.scoring import score_predictions

SCENES, SCENE_SECONDS = 120, 5
PROCEDURES = 30
BASELINE = [sys.executable, "-m", "benchmarks.baseline"]
STEPGRAPH = Path(sys.executable).with_name("stepgraph")
PRECISIONS = ("auto", "float32") if has_bfloat16() or has_int8() else ("auto",)


def timed(*command: object) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as cache:
        start, environment = time.perf_counter(), os.environ | {"STEPGRAPH_CACHE": cache}
        output = subprocess.check_output(list(map(str, command)), text=True, env=environment)
        return time.perf_counter() - start, output


def long_video(clips: Sequence[Path], folder: Path) -> Path:
    """Make the long video: encode each clip once, as x264 does by default, and join the copies."""
    for number, clip in enumerate(clips):
        scaled = ffmpeg.input(str(clip), t=SCENE_SECONDS).video.filter("scale", 1280, 720)
        run_ffmpeg(scaled.output(str(folder / f"{number}.mp4"), vcodec="libx264"), clip)
    (folder / "list.txt").write_text(
        "".join(f"file {n}.mp4\n" for n in islice(cycle(range(len(clips))), SCENES))
    )
    joined = ffmpeg.input(str(folder / "list.txt"), format="concat")
    run_ffmpeg(joined.output(str(video := folder / "long.mp4"), codec="copy"), video)
    return video


def keyframes(clips: Path, scratch: Path) -> None:
    video = long_video(sorted(clips.glob("*.mp4")), scratch)
    runs = {"baseline": timed(*BASELINE, "keyframes", video, scratch)}
    runs |= {p: timed(STEPGRAPH, "keyframes", video, "--out", scratch, "--precision", p) for p in PRECISIONS}
    for name, (seconds, output) in runs.items():
        times = [json.loads(line)["time"] for line in output.splitlines()]
        scenes = {second // SCENE_SECONDS for second in times}
        print(
            f"keyframes, {name}: {seconds:.1f} s, {runs['baseline'][0] / seconds:.2f} times the baseline's "
            f"speed, {len(times)} frames from {len(scenes)} of {SCENES} scenes"
        )
    for frames, skip in {"every frame": "default", "the frames that we do": "noref"}.items():
        seconds, _ = timed(
            find_ffmpeg(), "-nostdin", "-v", "error", "-skip_frame", skip, "-i", video, "-f", "null", "-"
        )
        print(f"decoding {frames}, alone: {seconds:.1f} s; we run at {seconds / runs['auto'][0]:.0%} of that")


def features(gold: list[Procedure], models: Path, scratch: Path) -> None:
    write_jsonl(gold, source := scratch / "gold.jsonl")
    images = list(dict.fromkeys(image for procedure in gold for image in procedure.all_images))
    seconds = {"baseline": timed(*BASELINE, "features", scratch, *images)[0]}
    for name in PRECISIONS:
        seconds[name], _ = timed(STEPGRAPH, "features", source, "--out", scratch / name, "--precision", name)
    for name, elapsed in seconds.items():
        speed_up = seconds["baseline"] / elapsed
        print(f"features of {len(images)} photos, {name}: {elapsed:.1f} s, {speed_up:.2f} times")
    sample = list(map(open_image, images[:4]))
    rates = [rate(ResNet().runner(has_bfloat16()), sample), rate(owlvit_runner(OwlVit(), fast=True), sample)]
    alone = sum(len(images) / per_second for per_second in rates)
    print(f"the models alone: {alone:.1f} s; we run at {alone / seconds['auto']:.0%} of that")

    predictor = Predictor(models)
    for name in PRECISIONS:
        table = read_features(gold, [scratch / name])
        predicted = [predictor.predict(procedure, features=table) for procedure in gold]
        print(f"GMPER F1, {name}: {score_predictions(gold, predicted, name)['gmper_f1']}")


def main(clips: str, labelled: str, models: str = "models/starter") -> None:
    print(device_name())
    with tempfile.TemporaryDirectory() as scratch:
        keyframes(Path(clips), Path(scratch))
        gold = islice((p for p in read_jsonl(Path(labelled)) if p.split != "test"), PROCEDURES)
        features(list(gold), Path(models), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
