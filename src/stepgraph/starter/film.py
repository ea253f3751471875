"""Make a video from drawn pictures."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import ffmpeg
from PIL import Image

from stepgraph.readers.ffmpeg import run_ffmpeg

FRAME_RATE = 10


def film(shots: Sequence[tuple[Image.Image, int]], path: Path) -> None:
    """Show each picture for its number of seconds. The camera drifts, so no two frames are the same."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = (image for image, length in shots for _ in range(length))
        for number, image in enumerate(seconds):
            image.save(f"{folder}/{number}.bmp")
        video = (
            ffmpeg.input(f"{folder}/%d.bmp", framerate=1)
            .filter("fps", FRAME_RATE)
            .filter("crop", "iw-16", "ih-16", "8+8*sin(t)", "8+8*cos(0.7*t)")
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        # One thread and no encoder tag keep the bytes the same from run to run.
        options = {"vcodec": "libx264", "pix_fmt": "yuv420p", "threads": 1, "fflags": "+bitexact"}
        run_ffmpeg(video.output(f"file:{path}", preset="veryfast", **options), path)
