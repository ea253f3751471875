"""Give the keyframes of a procedure's videos to its steps, as the pipeline does."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from stepgraph.core.errors import VideoError
from stepgraph.core.params import read_section
from stepgraph.core.procedure import Procedure
from stepgraph.curate.align import align
from stepgraph.curate.keyframes.extract import extract_keyframes
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.curate.settings import AlignSettings
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.siglip.matching import match_images


def keyframes_of(video: Path, folder: Path) -> list[str]:
    found = extract_keyframes(video, folder, read_section("keyframes", KeyframeSettings))
    if not found.kept:
        raise VideoError(f"{video}: every frame is {' or '.join(found.dropped).replace('_', ' ')}")
    return [str(frame.path) for frame in found.kept]


def with_keyframes(procedure: Procedure, frames: Mapping[str, list[str]]) -> Procedure:
    """Only the steps that have no image get any."""
    match = partial(match_images, settings=read_section("features", FeatureSettings))
    whole = [step.model_copy(update={"split_from": None}) for step in procedure.steps]
    aligned = align(
        procedure.model_copy(update={"steps": whole}), frames, match, read_section("align", AlignSettings)
    )
    steps = [
        step if step.images else step.model_copy(update={"images": own.images, "image_licences": None})
        for step, own in zip(procedure.steps, aligned.steps, strict=True)
    ]
    return procedure.model_copy(update={"steps": steps})
