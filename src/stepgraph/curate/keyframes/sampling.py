"""Take a video's frames at a fixed interval."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from stepgraph.core.console import say
from stepgraph.core.errors import VideoError
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.readers.ffmpeg import call_ffmpeg, failure, first_error, longest_gap, probe, video_stream

LONG_SECONDS = 30
DENSE = 20  # frames in every interval


class Keyframe(NamedTuple):
    time: float
    path: Path


class Samples(NamedTuple):
    frames: list[Keyframe]
    damage: str | None  # ffmpeg's first error message


def warn_of_damage(video: Path, damage: str | None) -> None:
    if damage:
        say(f"warning: {video}: damaged or cut short; using the frames that can be read ({damage})")


def watch_samples(
    video: Path, folder: Path, settings: KeyframeSettings, watch: Callable[[Iterator[Path]], object]
) -> Samples:
    """Return the frames on screen at time 0 and after each interval, each once and with its own timestamp.

    `watch` processes the files as ffmpeg writes them.
    """
    too_long = VideoError(f"{video}: is over {settings.max_seconds:g} seconds long")
    if (seconds := probe(video) or 0) > settings.max_seconds:
        raise too_long
    step = round(1000 * settings.interval)
    max_frames = int(1000 * settings.max_seconds // step) + 1  # A file may misstate its length.
    # Non-reference frames take nearly half of the decoding time, so they are skipped where frames are dense.
    # A sample that falls on one then takes a frame just before it.
    skips = not settings.decode_all and seconds > LONG_SECONDS and longest_gap(video) <= step / 1000 / DENSE
    frames = _sampled(
        video_stream(video, skip_frame="noref" if skips else "default"), step, settings.max_side
    )
    # More than one thread would cut a JPEG into slices, and its bytes would depend on the machine.
    options = {
        "pix_fmt": "yuvj420p",
        "q:v": 3,
        "frames:v": max_frames + 1,
        "flags": "+bitexact",
        "threads": 1,
    }
    with ThreadPoolExecutor(1) as background:
        output = frames.output("%08d.jpg", atomic_writing=1, **options)
        running = background.submit(call_ffmpeg, output, video, folder)
        try:
            watch(_as_written(folder, running))
        finally:
            result = running.result()

    paths = sorted(folder.glob("*.jpg"))
    if len(paths) > max_frames:
        raise too_long
    # The exit status alone is no guide: when most of a file cannot be decoded, ffmpeg fails but writes good
    # frames.
    if not paths:
        raise failure(result, video) if result.returncode else VideoError(f"{video}: has no frames")
    times = sorted(int(time) for time in re.findall(r"pts:(-?\d+)", result.stdout))
    if not times:
        raise failure(result, video)
    by_time = {times[max(bisect_right(times, n * step) - 1, 0)]: path for n, path in enumerate(paths)}
    damage = first_error(result.stderr) or (f"exit status {result.returncode}" if result.returncode else None)
    return Samples([Keyframe(max(time, 0) / 1000, path) for time, path in by_time.items()], damage)


def _as_written(folder: Path, running: Future[Any]) -> Iterator[Path]:
    for path in (folder / f"{number:08}.jpg" for number in count(1)):
        while not path.exists() and not running.done():
            wait([running], timeout=0.02)
        if not path.exists():
            return
        yield path


def _sampled(stream: Any, step: int, side: int) -> Any:
    """Return a stream with one frame every `step` milliseconds.

    Every decoded frame's timestamp goes to standard output.
    """
    return (
        stream.filter("settb", "1/1000")
        # `metadata` lists every frame's timestamp, but only for frames that have some metadata.
        .filter("metadata", "add", key="seen", value=1)
        .filter("metadata", "print", key="seen", file="-")
        # `fps` goes by timestamps, so it is right at a variable frame rate. Rounding up takes the last
        # frame at or before each time, and gives one frame for a video shorter than the interval.
        .filter("fps", f"1000/{step}", start_time=0, round="up")
        .filter("scale", "iw*sar", "ih")
        .filter("scale", f"min(iw,{side})", f"min(ih,{side})", force_original_aspect_ratio="decrease")
    )
