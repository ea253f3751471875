"""Give keyframes and shared images to steps, in order. MM-ReS has people do this (section 3.3)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from stepgraph.core.procedure import Procedure
from stepgraph.curate.ordering import best_order, probabilities
from stepgraph.curate.settings import AlignSettings
from stepgraph.labels.standoff import Labels, labelled_images

# Scores of shape (images, texts): how well each image shows each text.
Matcher = Callable[[Sequence[str], Sequence[str]], np.ndarray]
_LABEL_WEIGHT = 1e6  # more than any matcher gives


def share_out(
    images: Sequence[str],
    texts: Sequence[str],
    match: Matcher,
    settings: AlignSettings,
    known: Sequence[Sequence[str]] = (),
) -> np.ndarray:
    """For each image, the position of its text. `known` has the images that labels give to each text."""
    if not images or len(texts) == 1:
        return np.zeros(len(images), int)
    scores = match(images, texts).astype(float)
    for position, own in enumerate(known):
        scores[[image in own for image in images], position] += _LABEL_WEIGHT
    # The order with the most images expected to be right does better than the single likeliest order.
    return np.array(best_order(probabilities(scores, settings.coverage_bonus)))


def candidate_images(procedure: Procedure, frames: Mapping[str, list[str]]) -> list[str]:
    return list(dict.fromkeys(procedure.all_images + _frames_of(procedure.all_videos, frames)))


def align(
    procedure: Procedure,
    frames: Mapping[str, list[str]],
    match: Matcher,
    settings: AlignSettings,
    labels: Labels | None = None,
) -> Procedure:
    """`frames` has each video's keyframes. A step keeps its labelled images, or else those of its own."""
    known = labelled_images(procedure, labels, candidate_images(procedure, frames)) if labels else {}
    taken = {image for own in known.values() for image in own}
    images = [step.images or _frames_of(step.videos, frames) for step in procedure.steps]

    def shares(pool: list[str], positions: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        texts = [procedure.steps[j].text for j in positions]
        places = share_out(pool, texts, match, settings, [known.get(j, []) for j in positions])
        for place, j in enumerate(positions):
            yield j, [pool[i] for i in np.flatnonzero(places == place) if pool[i] not in taken]

    every = range(len(images))
    for origin, members in groupby(every, lambda j: procedure.steps[j].split_from):
        if origin is not None:
            sentences = list(members)
            for j, own in shares(images[sentences[0]], sentences):
                images[j] = own
    if not all(images):
        for j, own in shares(_frames_of(procedure.videos, frames), every):
            images[j] = images[j] or own

    licences = {
        i: own for s in procedure.steps for i, own in zip(s.images, s.image_licences or [], strict=False)
    }
    steps = []
    for j, step in enumerate(procedure.steps):
        stated = [licences.get(image) for image in known.get(j, images[j])]
        update = {"images": known.get(j, images[j]), "image_licences": stated if any(stated) else None}
        steps.append(step.model_copy(update=update))
    return procedure.model_copy(update={"steps": steps})


def _frames_of(videos: list[str], frames: Mapping[str, list[str]]) -> list[str]:
    return [frame for video in videos for frame in frames.get(video, [])]
