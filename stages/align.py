"""Give keyframes, and the images of split steps, to steps."""

from collections import Counter
from functools import partial

from stages._run import Run, launch
from stepgraph.core.console import progress
from stepgraph.curate.align import align, candidate_images
from stepgraph.curate.keyframes.table import read_keyframes
from stepgraph.curate.settings import AlignSettings
from stepgraph.encoders.readable import unreadable_images, without_images
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import match_images
from stepgraph.labels.standoff import read_labels
from stepgraph.labels.store import read_store, store_of
from stepgraph.labels.votes import agreed_labels
from stepgraph.storage.tables import read_table, write_table


def main(run: Run) -> None:
    run.use_device()
    settings = run.params("align", AlignSettings)
    match = partial(match_images, settings=run.params("features", FeatureSettings))
    keyframes = read_keyframes(run.table("keyframes", "keyframes"))
    frames = {video: [str(frame.path) for frame in video_frames] for video, video_frames in keyframes.items()}
    procedures, labels = read_table(run.table("filter")), read_labels(run.data / "render" / "labels.jsonl")
    unreadable = unreadable_images(image for p in procedures for image in candidate_images(p, frames))
    procedures = [without_images(procedure, unreadable) for procedure in procedures]
    frames = {video: [frame for frame in paths if frame not in unreadable] for video, paths in frames.items()}
    imported = agreed_labels(read_store(store_of(run.name)))
    labels |= {
        id_: document_labels
        for id_, document_labels in imported.items()
        if "images" in document_labels.layers
    }
    aligned = [align(p, frames, match, settings, labels.get(p.id)) for p in progress(procedures, "align")]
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
