"""Give keyframes and shared images to steps, in order. MM-ReS has people do this (section 3.3)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from stepgraph.curate.settings import AlignSettings
from stepgraph.procedure import Procedure, Step

# Scores of shape (images, texts): how well each image shows each text.
Matcher = Callable[[Sequence[str], Sequence[str]], np.ndarray]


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
    images: Sequence[str], texts: Sequence[str], match: Matcher, settings: AlignSettings
) -> np.ndarray:
    """For each image, the position of its text."""
    if not images:
        return np.zeros(0, int)
    image_places, text_places = ((np.arange(len(items)) + 0.5) / len(items) for items in (images, texts))
    scores = match(images, texts) - settings.order_weight * np.abs(image_places[:, None] - text_places)
    return np.array(best_order(scores, settings.coverage_bonus))


def align(
    procedure: Procedure, frames: Mapping[str, list[str]], match: Matcher, settings: AlignSettings
) -> Procedure:
    """`frames` has each video's keyframes. Steps that have images of their own keep just those."""

    def frames_of(videos: list[str]) -> list[str]:
        return [frame for video in videos for frame in frames.get(video, [])]

    def shares(images: list[str], steps: list[Step]) -> Iterator[tuple[Step, list[int]]]:
        places = share_out(images, [step.text for step in steps], match, settings)
        return ((step, np.flatnonzero(places == k).tolist()) for k, step in enumerate(steps))

    with_clips = (_if_bare(step, frames_of(step.videos)) for step in procedure.steps)
    steps: list[Step] = []
    for origin, members in groupby(with_clips, lambda step: step.split_from):
        group = list(members)
        if origin is not None:
            group = [step.keeping_images(own) for step, own in shares(group[0].images, group)]
        steps += group

    film = frames_of(procedure.videos)
    steps = [_if_bare(step, [film[i] for i in own]) for step, own in shares(film, steps)]
    return procedure.model_copy(update={"steps": steps})


def _if_bare(step: Step, images: list[str]) -> Step:
    if step.images:
        return step
    return step.model_copy(update={"images": images, "image_licences": None})
