"""Give keyframes and shared images to steps, in order. MM-ReS has people do this (section 3.3)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from stepgraph.curate.settings import AlignSettings
from stepgraph.labels.standoff import Labels, labelled_images
from stepgraph.procedure import Procedure

# Scores of shape (images, texts): how well each image shows each text.
Matcher = Callable[[Sequence[str], Sequence[str]], np.ndarray]
_LABEL_WEIGHT = 1e6  # more than any matcher gives


def best_order(scores: np.ndarray, coverage_bonus: float) -> list[int]:
    """Each image's step, never going back, with the highest total. Each step that is used earns the bonus."""
    images, steps = scores.shape
    totals = scores[0].copy()
    sources = np.zeros((images, steps), int)
    for image in range(1, images):
        previous, best_earlier = totals.copy(), 0
        for step in range(steps):
            moves_on = step > 0 and previous[best_earlier] + coverage_bonus > previous[step]
            sources[image, step] = source = best_earlier if moves_on else step
            totals[step] = scores[image, step] + previous[source] + coverage_bonus * moves_on
            if previous[step] > previous[best_earlier]:
                best_earlier = step
    path = [int(totals.argmax())]
    for image in range(images - 1, 0, -1):
        path.append(int(sources[image, path[-1]]))
    return path[::-1]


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
    image_places, text_places = ((np.arange(len(items)) + 0.5) / len(items) for items in (images, texts))
    scores = match(images, texts) - settings.order_weight * np.abs(image_places[:, None] - text_places)
    for position, own in enumerate(known):
        scores[[image in own for image in images], position] += _LABEL_WEIGHT
    return np.array(best_order(scores, settings.coverage_bonus))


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
