"""Take a video's frames at a fixed interval."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import ffmpeg

from stepgraph.core.console import say
from stepgraph.core.errors import VideoError
from stepgraph.curate.keyframes.rendering import rendered
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.readers.ffmpeg import (
    UPRIGHT,
    Picture,
    call_ffmpeg,
    display_matrix,
    failure,
    first_error,
    frame_times,
    pictures_in,
    probe,
    video_stream,
)

LONG_SECONDS = 30
DENSE = 20  # frames in every interval
ENCODERS = 32  # at once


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

    `watch` processes the files as ffmpeg writes them, and is called again for any that replace those.
    """
    too_long = VideoError(f"{video}: is over {settings.max_seconds:g} seconds long")
    found, step = probe(video), round(1000 * settings.interval)
    # The stated length may include the time before a late clock's start, so a long one is measured.
    is_long = (found.stated_seconds or 0) > min(LONG_SECONDS, settings.max_seconds)
    listed = frame_times(video, settings.max_seconds + LONG_SECONDS) if is_long else []
    if (seconds := max(listed, default=0)) > settings.max_seconds:
        raise too_long
    max_frames = int(1000 * settings.max_seconds // step) + 1  # A file may misstate its length.
    # Non-reference frames take nearly half of the decoding time, so they are skipped where frames are dense.
    # A sample that falls on one then takes a frame just before it.
    is_dense = all(round(1000 * (b - a)) * DENSE <= step for a, b in pairwise(listed))
    skips = not settings.decode_all and seconds > LONG_SECONDS and is_dense
    sampled = _sampled(video_stream(video, skip_frame="noref" if skips else "default"), step)
    turn = display_matrix(video) if found.has_display_matrix else UPRIGHT
    render = partial(rendered, turn=turn, side=settings.max_side, folder=folder)

    described = sampled.filter("showinfo", checksum=0)
    output = _jpegs(render(described, found.first), "%08d.jpg", step, 0, max_frames + 1)
    with ThreadPoolExecutor(1) as background:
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

    # An encoder keeps the size that it starts with, so frames that are unlike the first are taken again.
    pictures = pictures_in(result.stderr).items()
    if unlike := {n: picture for n, picture in pictures if picture != found.first and n < len(paths)}:
        again = _taken_again(video, folder, sampled, step, unlike, render)
        watch(iter(again.values()))
        paths = [again.get(n, path) for n, path in enumerate(paths)]
    by_time = {times[max(bisect_right(times, n * step) - 1, 0)]: path for n, path in enumerate(paths)}
    damage = first_error(result.stderr) or (f"exit status {result.returncode}" if result.returncode else None)
    return Samples([Keyframe(max(time, 0) / 1000, path) for time, path in by_time.items()], damage)


def _taken_again(
    video: Path,
    folder: Path,
    sampled: Any,
    step: int,
    pictures: Mapping[int, Picture],
    render: Callable[[Any, Picture], Any],
) -> dict[int, Path]:
    """Return a new file for each of these samples. One decoding feeds an encoder for each kind of picture."""
    numbers = defaultdict(list)
    for number, picture in sorted(pictures.items()):
        numbers[picture].append(number)
    kinds, paths = list(numbers), dict[int, Path]()
    for start in range(0, len(kinds), ENCODERS):
        branches, outputs, expected = sampled.split(), [], dict[int, Path]()
        for branch, picture in enumerate(kinds[start : start + ENCODERS]):
            first, last = numbers[picture][0], numbers[picture][-1]
            frames = branches[branch].trim(start_frame=first, end_frame=last + 1).setpts("PTS-STARTPTS")
            outputs.append(_jpegs(render(frames, picture), f"{first}-%d.jpeg", step, first, last + 1 - first))
            expected |= {number: folder / f"{first}-{number}.jpeg" for number in numbers[picture]}
        result = call_ffmpeg(ffmpeg.merge_outputs(*outputs), video, folder)
        if not all(path.exists() for path in expected.values()):
            raise failure(result, video)
        paths |= expected
    return paths


def _jpegs(frames: Any, pattern: str, step: int, first: int, limit: int) -> Any:
    # More than one thread would cut a JPEG into slices, and its bytes would depend on the machine.
    encoding = {"pix_fmt": "yuvj420p", "q:v": 3, "frames:v": limit, "flags": "+bitexact", "threads": 1}
    return frames.output(pattern, r=f"1000/{step}", start_number=first, atomic_writing=1, **encoding)


def _as_written(folder: Path, running: Future[Any]) -> Iterator[Path]:
    for path in (folder / f"{number:08}.jpg" for number in count()):
        while not path.exists() and not running.done():
            wait([running], timeout=0.02)
        if not path.exists():
            return
        yield path


def _sampled(stream: Any, step: int) -> Any:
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
    )
