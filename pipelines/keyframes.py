"""Keyframes, with a task for each video."""

from pathlib import Path

from prefect import flow

from pipelines.tasks import retrying_task, runner
from stepgraph.console import progress, say
from stepgraph.errors import VideoError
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
def all_keyframes(videos: list[Path], out: Path, settings: KeyframeSettings) -> list[Keyframes | None]:
    futures = [video_keyframes.submit(video, out, settings) for video in videos]
    return [future.result() for future in progress(futures, "videos")]
