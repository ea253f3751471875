"""Running ffmpeg. ffmpeg-python builds the command, but its own runner has no time-out."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from stepgraph.errors import StepgraphError, VideoError

TIMEOUT_SECONDS = 600


def find_ffmpeg() -> str:
    # `make` may link ffmpeg into the virtual environment, which need not be activated.
    places = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    if found := shutil.which("ffmpeg", path=places):
        return found
    raise StepgraphError("ffmpeg: not on the PATH; run `make setup`, or install it with your package manager")


def run_ffmpeg(output: Any, subject: Path) -> None:
    """Run an ffmpeg-python output node. A failure's message names `subject`."""
    command = output.compile([find_ffmpeg(), "-nostdin", "-y", "-loglevel", "error"])
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise VideoError(f"{subject}: ffmpeg took over {TIMEOUT_SECONDS} seconds") from None
    if done.returncode:
        cause = re.sub(r"^\[.*?\] ", "", done.stderr.strip().partition("\n")[0])
        raise VideoError(f"{subject}: ffmpeg failed: {cause or f'exit status {done.returncode}'}")
