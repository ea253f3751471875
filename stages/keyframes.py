"""Take the keyframes of every video."""

from pathlib import Path

from pipelines.keyframes import all_keyframes
from pipelines.server import prefect_server
from stages._run import Run, launch
from stepgraph.storage.tables import read_table
from stepgraph.video.settings import KeyframeSettings
from stepgraph.video.table import write_keyframes


def main(run: Run) -> None:
    procedures = read_table(run.table("filter"))
    videos = sorted({video for procedure in procedures for video in procedure.all_videos})
    folder, settings = run.data / "keyframes" / "frames", run.params("keyframes", KeyframeSettings)
    with prefect_server():
        results = all_keyframes(list(map(Path, videos)), folder, settings)

    read = {video: result for video, result in zip(videos, results, strict=True) if result}
    write_keyframes(
        {video: result.kept for video, result in read.items()}, run.table("keyframes", "keyframes")
    )
    counts = {
        "videos": len(read),
        "unreadable_videos": len(videos) - len(read),
        "sampled": sum(result.sampled for result in read.values()),
        "kept": sum(len(result.kept) for result in read.values()),
    }
    run.report("keyframes", counts)


if __name__ == "__main__":
    launch(main)
