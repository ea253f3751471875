"""Keyframes, as in MM-ReS section 3.2: sample at a fixed interval, then drop near-duplicates."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import ffmpeg
import numpy as np

from stepgraph.console import progress
from stepgraph.errors import VideoError
from stepgraph.features.extract import image_vector
from stepgraph.storage.files import naming
from stepgraph.storage.media import store
from stepgraph.video.command import run_ffmpeg
from stepgraph.video.settings import KeyframeSettings

# Plain containers only: a playlist could name other files or hosts.
CONTAINERS = "mov,matroska,avi,flv,mpeg,mpegts,ogg,asf,gif"


class Keyframe(NamedTuple):
    time: float
    path: Path


class Keyframes(NamedTuple):
    kept: list[Keyframe]
    sampled: int


def sample_frames(video: Path, folder: Path, settings: KeyframeSettings) -> list[Keyframe]:
    """The frame on screen at 0, one interval, two intervals and so on."""
    with naming(video):
        video.stat()
    side = settings.max_side
    frames = (
        ffmpeg.input(f"file:{video}", format_whitelist=CONTAINERS, protocol_whitelist="file")["v:0"]
        # `fps` goes by timestamps, so it is right at a variable frame rate. Rounding up takes the last
        # frame at or before each time, and gives one frame for a video shorter than the interval.
        .filter("setpts", "PTS-STARTPTS")
        .filter("fps", f"1/{settings.interval}", round="up")
        .filter("scale", "iw*sar", "ih")
        .filter("scale", f"min(iw,{side})", f"min(ih,{side})", force_original_aspect_ratio="decrease")
    )
    options = {"pix_fmt": "yuvj420p", "q:v": 3, "frames:v": settings.max_frames + 1, "flags": "+bitexact"}
    run_ffmpeg(frames.output(str(folder / "%08d.jpg"), **options), video)
    paths = sorted(folder.glob("*.jpg"))
    if not paths:
        raise VideoError(f"{video}: has no frames")
    if len(paths) > settings.max_frames:
        raise VideoError(f"{video}: gives over {settings.max_frames} frames; use a longer interval")
    return [Keyframe(round(number * settings.interval, 3), path) for number, path in enumerate(paths)]


def distinct(vectors: Iterable[np.ndarray], max_similarity: float) -> list[int]:
    """The positions to keep. Comparing with the last one kept catches a slow change too."""
    kept, last = [], None
    for position, vector in enumerate(vectors):
        unit = vector / max(float(np.linalg.norm(vector)), 1e-12)
        if last is None or min(float(unit @ last), 1) <= max_similarity:
            kept.append(position)
            last = unit
    return kept


def extract_keyframes(video: Path, folder: Path, settings: KeyframeSettings) -> Keyframes:
    with tempfile.TemporaryDirectory() as scratch:
        frames = sample_frames(video, Path(scratch), settings)
        vectors = (image_vector(frame.path) for frame in progress(frames, video.name))
        kept = [frames[position] for position in distinct(vectors, settings.max_similarity)]
        saved = [Keyframe(time, store(path.read_bytes(), path.name, folder)) for time, path in kept]
    return Keyframes(saved, len(frames))
