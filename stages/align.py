"""Give keyframes, and the images of split steps, to steps."""

from functools import partial

from stages._run import Run, launch
from stepgraph.console import progress
from stepgraph.curate.align import align
from stepgraph.curate.settings import AlignSettings
from stepgraph.features.matching import match_images
from stepgraph.features.settings import FeatureSettings
from stepgraph.storage.tables import read_table, write_table
from stepgraph.video.table import read_keyframes


def main(run: Run) -> None:
    settings = run.params("align", AlignSettings)
    match = partial(match_images, settings=run.params("features", FeatureSettings))
    keyframes = read_keyframes(run.table("keyframes", "keyframes"))
    frames = {video: [str(frame.path) for frame in own] for video, own in keyframes.items()}
    aligned = [align(p, frames, match, settings) for p in progress(read_table(run.table("filter")), "align")]
    write_table(aligned, run.table("align"))

    steps = [step for procedure in aligned for step in procedure.steps]
    run.report("align", {"steps": len(steps), "steps_with_images": sum(bool(step.images) for step in steps)})


if __name__ == "__main__":
    launch(main)
