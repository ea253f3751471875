"""Keyframes, with a task for each video."""

from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from stepgraph.console import progress, say
from stepgraph.errors import VideoError
from stepgraph.storage.tables import read_table
from stepgraph.video.keyframes import Keyframes, extract_keyframes
from stepgraph.video.settings import KeyframeSettings


@retrying_task
def video_keyframes(video: Path, out: Path, settings: KeyframeSettings) -> Keyframes | None:
    try:
        return extract_keyframes(video, out, settings)
    except VideoError as error:  # one bad download must not stop a crawl of thousands
        say(f"warning: {error}")
        return None


@flow(name="keyframes", task_runner=runner(1))  # torch already uses every core
def all_keyframes(table: Path, out: Path, settings: KeyframeSettings) -> dict[str, Keyframes | None]:
    """The keyframes of each video in a table of procedures, or None for one that cannot be read."""
    videos = sorted({video for procedure in read_table(table) for video in procedure.all_videos})
    futures = {video: video_keyframes.submit(Path(video), out, settings) for video in videos}
    return {video: future.result() for video, future in progress(futures.items(), "videos")}
