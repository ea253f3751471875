"""Take the keyframes of every video."""

from collections import Counter

from pipelines.keyframes import all_keyframes
from pipelines.workers import Workers
from stages._run import Run, launch
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.curate.keyframes.table import write_keyframes
from stepgraph.storage.tables import read_table


def main(run: Run) -> None:
    folder, settings = run.data / "keyframes" / "frames", run.params("keyframes", KeyframeSettings)
    videos = [video for procedure in read_table(run.table("filter")) for video in procedure.all_videos]
    with Workers("keyframes", run.compute, always_a_flow=True) as workers:
        results = all_keyframes(workers, videos, folder, settings)

    readable = {video: result for video, result in results.items() if result}
    write_keyframes(
        {video: result.kept for video, result in readable.items()}, run.table("keyframes", "keyframes")
    )
    counts = {
        "videos": len(readable),
        "unreadable_videos": len(results) - len(readable),
        "sampled": sum(result.sampled for result in readable.values()),
        "kept": sum(len(result.kept) for result in readable.values()),
        "dropped": sum((result.dropped for result in readable.values()), Counter[str]()),
    }
    run.report("keyframes", counts)


if __name__ == "__main__":
    launch(main)
