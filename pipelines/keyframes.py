"""Keyframes, with a task for each video."""

from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from pipelines.workers import settle
from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.console import progress, say
from stepgraph.core.errors import VideoError
from stepgraph.core.files import remove_partial_files
from stepgraph.curate.keyframes.extract import Keyframes, extract_keyframes
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.storage.tables import read_table


@retrying_task
def video_keyframes(
    video: Path, out: Path, settings: KeyframeSettings, compute: ComputeSettings | None = None
) -> Keyframes | None:
    settle(compute)
    try:
        return extract_keyframes(video, out, settings)
    except VideoError as error:  # One bad download must not stop a crawl of thousands.
        say(f"warning: {error}")
        return None


@flow(name="keyframes", task_runner=runner(1))
def all_keyframes(
    table: Path, out: Path, settings: KeyframeSettings, compute: ComputeSettings | None = None
) -> dict[str, Keyframes | None]:
    """Return the keyframes of each video in a table, or None for one that cannot be read."""
    videos = sorted({video for procedure in read_table(table) for video in procedure.all_videos})
    futures = {video: video_keyframes.submit(Path(video), out, settings, compute) for video in videos}
    results = {video: future.result() for video, future in progress(futures.items(), "videos")}
    remove_partial_files(out)  # A worker that was killed may have left some.
    return results
