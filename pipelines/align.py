"""Alignment, with a job for each batch of documents."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

from pipelines.jobs import Job, batches, name_of_batch
from pipelines.workers import Workers
from stepgraph.core.procedure import Procedure
from stepgraph.curate.align import Matcher, align, candidate_images
from stepgraph.curate.settings import AlignSettings
from stepgraph.encoders.table import IMAGES_PER_SHARD
from stepgraph.labels.standoff import Labels

Frames = Mapping[str, list[str]]  # each video's keyframes


def _align_batch(
    batch: list[Procedure],
    frames: Frames,
    labels: Mapping[str, Labels],
    match: Matcher,
    settings: AlignSettings,
) -> list[Procedure]:
    return [align(procedure, frames, match, settings, labels.get(procedure.id)) for procedure in batch]


def align_all(
    workers: Workers,
    procedures: Sequence[Procedure],
    frames: Frames,
    labels: Mapping[str, Labels],
    match: Matcher,
    settings: AlignSettings,
) -> list[Procedure]:
    def job(batch: list[Procedure]) -> Job[list[Procedure]]:
        ids = [procedure.id for procedure in batch]
        its_frames = {video: frames.get(video, []) for procedure in batch for video in procedure.all_videos}
        its_labels = {id_: labels[id_] for id_ in ids if id_ in labels}
        call = partial(_align_batch, batch, its_frames, its_labels, match, settings)
        return Job(name_of_batch(ids), call, len(batch))

    grouped = batches(procedures, IMAGES_PER_SHARD, lambda p: 1 + len(candidate_images(p, frames)))
    return list(chain(*workers.run_all("documents", list(map(job, grouped)))))
