"""Keyframes, with a job for each video."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from pipelines.jobs import Job
from pipelines.workers import Workers
from stepgraph.core.console import say
from stepgraph.core.errors import VideoError
from stepgraph.core.files import remove_partial_files
from stepgraph.curate.keyframes.extract import Keyframes, extract_keyframes
from stepgraph.curate.keyframes.settings import KeyframeSettings


def video_keyframes(video: Path, out: Path, settings: KeyframeSettings) -> Keyframes | None:
    try:
        return extract_keyframes(video, out, settings)
    except VideoError as error:  # One bad download must not stop a crawl of thousands.
        say(f"warning: {error}")
        return None


def all_keyframes(
    workers: Workers, videos: Iterable[str], out: Path, settings: KeyframeSettings
) -> dict[str, Keyframes | None]:
    """Return the keyframes of each video, or None for one that cannot be read."""
    paths = sorted(set(videos))
    jobs = [Job(Path(path).name, partial(video_keyframes, Path(path), out, settings)) for path in paths]
    results = workers.run_all("videos", jobs)
    remove_partial_files(out)  # A worker that was killed may have left some.
    return dict(zip(paths, results, strict=True))
