"""Alignment of keyframes and shared images to steps, in order. MM-ReS does this by hand (section 3.3)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from stepgraph.core.procedure import Procedure
from stepgraph.curate.ordering import best_order, probabilities
from stepgraph.curate.settings import AlignSettings
from stepgraph.labels.standoff import Labels, labelled_images

# A matcher returns scores of shape (images, texts), which say how well each image shows each text.
Matcher = Callable[[Sequence[str], Sequence[str]], np.ndarray]
_LABEL_WEIGHT = 1e6  # This exceeds any score that a matcher gives.


def share_out(
    images: Sequence[str],
    texts: Sequence[str],
    match: Matcher,
    settings: AlignSettings,
    known: Sequence[Sequence[str]] = (),
) -> np.ndarray:
    """Return the position of each image's text. `known` has the images that labels assign to each text."""
    if not images or len(texts) == 1:
        return np.zeros(len(images), int)
    scores = match(images, texts).astype(float)
    for position, labelled in enumerate(known):
        scores[[image in labelled for image in images], position] += _LABEL_WEIGHT
    # Maximising the expected number of correct images does better than taking the single likeliest order.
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
    """Return a copy with keyframes and shared images assigned to its steps.

    `frames` has each video's keyframes. A step keeps its labelled images, or else the images that it has.
    """
    known = labelled_images(procedure, labels, candidate_images(procedure, frames)) if labels else {}
    taken = {image for labelled in known.values() for image in labelled}
    images = [step.images or _frames_of(step.videos, frames) for step in procedure.steps]

    def shares(pool: list[str], positions: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
        texts = [procedure.steps[j].text for j in positions]
        places = share_out(pool, texts, match, settings, [known.get(j, []) for j in positions])
        for place, j in enumerate(positions):
            yield j, [pool[i] for i in np.flatnonzero(places == place) if pool[i] not in taken]

    all_positions = range(len(images))
    for origin, members in groupby(all_positions, lambda j: procedure.steps[j].split_from):
        if origin is not None:
            sentences = list(members)
            for j, assigned in shares(images[sentences[0]], sentences):
                images[j] = assigned
    if not all(images):
        for j, assigned in shares(_frames_of(procedure.videos, frames), all_positions):
            images[j] = images[j] or assigned

    licences = {
        i: licence
        for s in procedure.steps
        for i, licence in zip(s.images, s.image_licences or [], strict=False)
    }
    steps = []
    for j, step in enumerate(procedure.steps):
        step_licences = [licences.get(image) for image in known.get(j, images[j])]
        update = {
            "images": known.get(j, images[j]),
            "image_licences": step_licences if any(step_licences) else None,
        }
        steps.append(step.model_copy(update=update))
    return procedure.model_copy(update={"steps": steps})


def _frames_of(videos: list[str], frames: Mapping[str, list[str]]) -> list[str]:
    return [frame for video in videos for frame in frames.get(video, [])]
