"""Take a video's frames at a fixed interval."""

import re
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

from stepgraph.console import say
from stepgraph.errors import VideoError
from stepgraph.video.command import first_error, probe, run_ffmpeg, video_stream
from stepgraph.video.settings import KeyframeSettings


class Keyframe(NamedTuple):
    time: float
    path: Path


def sample_frames(video: Path, folder: Path, settings: KeyframeSettings) -> list[Keyframe]:
    """The frame on screen at 0, one interval, two intervals and so on, each once, with its own timestamp."""
    too_long = VideoError(f"{video}: is over {settings.max_seconds:g} seconds long")
    if (probe(video) or 0) > settings.max_seconds:
        raise too_long
    side, step = settings.max_side, round(1000 * settings.interval)
    frames = (
        video_stream(video)
        .filter("settb", "1/1000")
        # `metadata` lists every frame's timestamp, but only for frames that have some metadata.
        .filter("metadata", "add", key="seen", value=1)
        .filter("metadata", "print", key="seen", file="times.txt")
        # `fps` goes by timestamps, so it is right at a variable frame rate. Rounding up takes the last
        # frame at or before each time, and gives one frame for a video shorter than the interval.
        .filter("fps", f"1000/{step}", start_time=0, round="up")
        .filter("scale", "iw*sar", "ih")
        .filter("scale", f"min(iw,{side})", f"min(ih,{side})", force_original_aspect_ratio="decrease")
    )
    most = int(1000 * settings.max_seconds // step) + 1  # a file may misstate its length
    options = {"pix_fmt": "yuvj420p", "q:v": 3, "frames:v": most + 1, "flags": "+bitexact"}
    try:
        damage = first_error(run_ffmpeg(frames.output("%08d.jpg", **options), video, folder))
    except VideoError as error:
        # When most of a file cannot be decoded, ffmpeg fails, although what it wrote is good.
        if "ffmpeg failed" not in str(error) or not any(folder.glob("*.jpg")):
            raise
        damage = str(error).rpartition("ffmpeg failed: ")[2]
    paths = sorted(folder.glob("*.jpg"))
    if len(paths) > most:
        raise too_long
    if not paths:
        raise VideoError(f"{video}: has no frames")
    if damage:
        say(f"warning: {video}: damaged or cut short; using the frames that can be read ({damage})")

    times = sorted(int(time) for time in re.findall(r"pts:(-?\d+)", (folder / "times.txt").read_text()))
    by_time = {times[max(bisect_right(times, n * step) - 1, 0)]: path for n, path in enumerate(paths)}
    return [Keyframe(max(time, 0) / 1000, path) for time, path in by_time.items()]
