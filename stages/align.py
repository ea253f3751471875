"""Give keyframes, and the images of split steps, to steps."""

from collections import Counter
from functools import partial

from pipelines.align import align_all
from pipelines.images import find_unreadable
from pipelines.workers import Workers
from stages._run import Run, launch
from stepgraph.curate.align import candidate_images
from stepgraph.curate.keyframes.table import read_keyframes
from stepgraph.curate.settings import AlignSettings
from stepgraph.encoders.readable import without_images
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import match_images
from stepgraph.labels.standoff import read_labels
from stepgraph.labels.store import read_store, store_of
from stepgraph.labels.votes import agreed_labels
from stepgraph.storage.tables import read_table, write_table


def main(run: Run) -> None:
    settings = run.params("align", AlignSettings)
    match = partial(match_images, settings=run.params("features", FeatureSettings))
    keyframes = read_keyframes(run.table("keyframes", "keyframes"))
    frames = {video: [str(frame.path) for frame in video_frames] for video, video_frames in keyframes.items()}
    procedures, labels = read_table(run.table("filter")), read_labels(run.data / "render" / "labels.jsonl")
    imported = agreed_labels(read_store(store_of(run.name)))
    labels |= {
        id_: document_labels
        for id_, document_labels in imported.items()
        if "images" in document_labels.layers
    }
    with Workers("align", run.compute) as workers:
        unreadable = find_unreadable(workers, (i for p in procedures for i in candidate_images(p, frames)))
        procedures = [without_images(procedure, unreadable) for procedure in procedures]
        frames = {video: [f for f in paths if f not in unreadable] for video, paths in frames.items()}
        aligned = align_all(workers, procedures, frames, labels, match, settings)
    write_table(aligned, run.table("align"))

    steps = [step for procedure in aligned for step in procedure.steps]
    offered = Counter[str]()
    for procedure in procedures:
        offered[procedure.source] += len(candidate_images(procedure, frames))
    with_images = sum(bool(step.images) for step in steps)
    counts = {"steps": len(steps), "steps_with_images": with_images, "images_offered": offered}
    run.report("align", counts | {"unreadable_images": len(unreadable)})


if __name__ == "__main__":
    launch(main)
