"""Running ffmpeg. ffmpeg-python builds the command, but its own runner has no time-out."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import ffmpeg

from stepgraph.core.errors import StepgraphError, VideoError
from stepgraph.core.files import naming

TIMEOUT_SECONDS = 1800
# ffmpeg exits with 255 if it caught the signal.
STOPPED = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, 255)
MAX_PIXELS = 8192 * 4320
# Only plain containers are allowed, because a playlist could name other files or hosts.
CONTAINERS = "mov,matroska,avi,flv,mpeg,mpegts,ogg,asf,gif"


def find_ffmpeg() -> str:
    # `make` may link ffmpeg into the virtual environment, which need not be activated.
    search_path = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    if program := shutil.which("ffmpeg", path=search_path):
        return program
    raise StepgraphError("ffmpeg: not on the PATH; run `make setup`, or install it with your package manager")


def call_ffmpeg(output: Any, subject: Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Run an ffmpeg-python output node in `folder`. A fault of the machine is never blamed on the video."""
    program = Path(find_ffmpeg()).absolute()
    command = output.compile(
        [program, "-nostdin", "-nostats", "-hide_banner", "-y", "-loglevel", "level+info"]
    )
    try:
        result = subprocess.run(
            command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS, cwd=folder
        )
    except subprocess.TimeoutExpired:
        raise VideoError(f"{subject}: ffmpeg took over {TIMEOUT_SECONDS} seconds") from None
    if result.returncode in STOPPED:
        raise StepgraphError(f"{subject}: ffmpeg was stopped from outside")
    if disk_full := re.search(
        r"\[(?:error|fatal)\] .*(No space left on device|Disk quota exceeded)", result.stderr
    ):
        raise StepgraphError(f"{folder or subject}: {disk_full[1]}")
    return result


def failure(result: subprocess.CompletedProcess[str], subject: Path) -> VideoError:
    cause = first_error(result.stderr) or f"exit status {result.returncode}"
    return VideoError(f"{subject}: ffmpeg failed: {cause}")


def run_ffmpeg(output: Any, subject: Path, folder: Path | None = None) -> str:
    """Run ffmpeg as `call_ffmpeg` does and return its log, or raise `VideoError` if it fails."""
    if (result := call_ffmpeg(output, subject, folder)).returncode:
        raise failure(result, subject)
    return result.stderr


@cache
def ffmpeg_version() -> str:
    return subprocess.run([find_ffmpeg(), "-version"], capture_output=True, text=True).stdout.partition("\n")[
        0
    ]


def first_error(log: str) -> str | None:
    match = re.search(r"\[(?:error|fatal)\] (.+)", log)
    return match[1] if match else None


def video_stream(video: Path, **options: str) -> Any:
    """Return the video stream of an untrusted file as an ffmpeg-python node. ffmpeg rotates it upright."""
    with naming(video):
        video.stat()
    limits = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file", "max_pixels": MAX_PIXELS}
    # A change of size in mid-stream would otherwise start every filter again.
    return ffmpeg.input(f"file:{video.absolute()}", reinit_filter=0, **limits, **options)["V:0"]


def probe(video: Path) -> float | None:
    """Check that a frame can be decoded, and return the length in seconds if the file states one."""
    log = run_ffmpeg(video_stream(video).output("-", format="null", **{"frames:v": 1}), video)
    if not re.search(r"frame= *1 ", log):
        raise VideoError(f"{video}: has no frames")
    length = re.search(r"(?m)^\[info\]   Duration: (\d+):(\d+):([\d.]+)", log)
    return 3600 * int(length[1]) + 60 * int(length[2]) + float(length[3]) if length else None


def longest_gap(video: Path) -> float:
    """Return the longest time between two frames, in seconds, without decoding any."""
    listing = call_ffmpeg(video_stream(video).output("-", format="mkvtimestamp_v2", codec="copy"), video)
    times = sorted(map(int, re.findall(r"(?m)^-?\d+$", listing.stdout)))
    return max((b - a for a, b in pairwise(times)), default=float("inf")) / 1000
