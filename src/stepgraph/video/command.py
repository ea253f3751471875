"""Running ffmpeg. ffmpeg-python builds the command, but its own runner has no time-out."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import ffmpeg

from stepgraph.errors import StepgraphError, VideoError
from stepgraph.storage.files import naming

TIMEOUT_SECONDS = 1800
MAX_PIXELS = 8192 * 4320
# Plain containers only: a playlist could name other files or hosts.
CONTAINERS = "mov,matroska,avi,flv,mpeg,mpegts,ogg,asf,gif"


def find_ffmpeg() -> str:
    # `make` may link ffmpeg into the virtual environment, which need not be activated.
    places = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    if found := shutil.which("ffmpeg", path=places):
        return found
    raise StepgraphError("ffmpeg: not on the PATH; run `make setup`, or install it with your package manager")


def run_ffmpeg(output: Any, subject: Path, folder: Path | None = None) -> str:
    """Run an ffmpeg-python output node in `folder`, and return its log. A failure names `subject`."""
    program = Path(find_ffmpeg()).absolute()
    command = output.compile(
        [program, "-nostdin", "-nostats", "-hide_banner", "-y", "-loglevel", "level+info"]
    )
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS, cwd=folder
        )
    except subprocess.TimeoutExpired:
        raise VideoError(f"{subject}: ffmpeg took over {TIMEOUT_SECONDS} seconds") from None
    if done.returncode:
        raise VideoError(
            f"{subject}: ffmpeg failed: {first_error(done.stderr) or f'exit status {done.returncode}'}"
        )
    return done.stderr


def first_error(log: str) -> str | None:
    found = re.search(r"\[(?:error|fatal)\] (.+)", log)
    return found[1] if found else None


def video_stream(video: Path) -> Any:
    """The pictures of a file that is not trusted. ffmpeg turns them upright."""
    with naming(video):
        video.stat()
    limits = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file", "max_pixels": MAX_PIXELS}
    # A change of size in mid-stream would otherwise start every filter again.
    return ffmpeg.input(f"file:{video.absolute()}", reinit_filter=0, **limits)["V:0"]


def probe(video: Path) -> float | None:
    """Check that a frame can be decoded, and return the length in seconds if the file states one."""
    log = run_ffmpeg(video_stream(video).output("-", format="null", **{"frames:v": 1}), video)
    if not re.search(r"frame= *1 ", log):
        raise VideoError(f"{video}: has no frames")
    length = re.search(r"(?m)^\[info\]   Duration: (\d+):(\d+):([\d.]+)", log)
    return 3600 * int(length[1]) + 60 * int(length[2]) + float(length[3]) if length else None
