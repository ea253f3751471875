"""Checks of a machine, each with its remedy."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import ffmpeg

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import cache_folder
from stepgraph.encoders import pretrained
from stepgraph.project.finding import Finding
from stepgraph.project.gpu.checks import check_faiss, check_gpu
from stepgraph.project.remote import is_shared
from stepgraph.readers.ffmpeg import ffmpeg_version, find_ffmpeg, run_ffmpeg

LOW_GIGABYTES, NO_GIGABYTES = 20, 1
REMOTE_SECONDS = 45
# No DVC command contacts a remote unless there are outs to ask about, so this uses DVC's API.
_PROBE = """
import sys, dvc.repo
remote = dvc.repo.Repo().cloud.get_remote()
top = remote.path.partition("/")[0] or "/"
sys.exit(None if remote.fs.exists(f"{remote.path}/files") or remote.fs.exists(top) else f"{top} is not there")
"""


def examine(project: Path) -> Iterator[tuple[str, Finding]]:
    checks: dict[str, Callable[[Path], Finding]] = {
        "ffmpeg": _ffmpeg,
        "GPU": check_gpu,
        "faiss": check_faiss,
        "weights": _weights,
        "disk": _disk,
        "remote": _remote,
    }
    return ((name, check(project)) for name, check in checks.items())


def _ffmpeg(_: Path) -> Finding:
    remedy = "Run `make setup`, or install a full ffmpeg: apt-get install ffmpeg, or conda-forge's."
    try:
        blank = ffmpeg.input("color=d=0.1", format="lavfi")
        run_ffmpeg(blank.output("-", format="null", vcodec="libx264"), Path(find_ffmpeg()))
    except StepgraphError as error:
        return Finding("broken", str(error).partition(";")[0], remedy)
    return Finding("ok", ffmpeg_version().partition(" Copyright")[0])


def _weights(_: Path) -> Finding:
    missing = [model for model in pretrained.ALL if not model.is_here()]
    if not missing:
        return Finding("ok", f"all {len(pretrained.ALL)} pretrained models are here")
    names, folder = ", ".join(model.name for model in missing), os.environ.get("STEPGRAPH_WEIGHTS")
    remedy = (
        "On a machine with internet, run `stepgraph fetch --out FOLDER`, and use the settings that it prints."
    )
    if folder:
        return Finding("broken", f"{folder} lacks {names}", remedy)
    return Finding("warning", f"a run that needs these will download them: {names}", remedy)


def _disk(project: Path) -> Finding:
    places = {
        "the project": project,
        "STEPGRAPH_CACHE": cache_folder(),
        "TMPDIR": Path(tempfile.gettempdir()),
    }
    free = {name: shutil.disk_usage(_nearest(place)).free / 1e9 for name, place in places.items()}
    summary = ", ".join(f"{gigabytes:.0f} GB free for {name}" for name, gigabytes in free.items())
    if locked := [name for name, place in places.items() if not os.access(_nearest(place), os.W_OK)]:
        return Finding("broken", f"cannot write to {locked[0]}", "Change its permissions, or move it.")
    if min(free.values()) >= LOW_GIGABYTES:
        return Finding("ok", summary)
    remedy = (
        "Move it to a larger disk, or delete STEPGRAPH_CACHE's files. docs/cluster.md estimates the need."
    )
    return Finding("broken" if min(free.values()) < NO_GIGABYTES else "warning", summary, remedy)


def _nearest(path: Path) -> Path:
    return next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.exists())


def _remote(project: Path) -> Finding:
    def python(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=REMOTE_SECONDS)

    if not (name := python("-m", "dvc", "config", "core.remote").stdout.strip()):
        remedy = "In a project's folder, run `dvc remote add --default storage FOLDER`."
        return Finding("warning", "there is no default DVC remote here, and a refresh needs one", remedy)
    url = python("-m", "dvc", "config", f"remote.{name}.url").stdout.strip()
    remedy = (
        f"Mend its address or credentials with `dvc remote modify --local {name} ...`; see docs/refresh.md."
    )
    if is_shared(url):
        remedy = "Run `stepgraph init .`, which moves this project's data to a remote of its own."
        return Finding("broken", f"{url} is shared, so `dvc gc --cloud` deletes other projects' data", remedy)
    if "://" not in url:
        folder = _nearest(project / ".dvc" / Path(url).expanduser())
        writable = folder.is_dir() and os.access(folder, os.W_OK)
        return Finding("ok", url) if writable else Finding("broken", f"cannot write to {url}", remedy)
    try:
        probe = python("-c", _PROBE)
    except subprocess.TimeoutExpired:
        return Finding("broken", f"{url} does not answer", remedy)
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2]
        return Finding(
            "broken", f"{url}: {cause}", remedy + " S3 needs `make cluster`." * url.startswith("s3")
        )
    return Finding("ok", url)
