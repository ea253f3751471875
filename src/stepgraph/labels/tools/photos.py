"""Match the photos in a labelling folder to their texts, and LabelImg's XML files to their photos."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.labels.tools.nearest import Match, Nearest

_IMAGE_SUFFIXES = ".jpg .jpeg .png .webp .gif .avif .bmp .tif .tiff .heic .heif .hif".split()
_PHOTO_NAMES = [
    re.compile(name + r"(?<!\d)(\d{1,3})(?:\.(\d{1,3}))?") for name in ("(.+)-", "(.+?)(?:[-_ ]step)?[-_ ]?")
]
MISNAMED = "name it NAME-STEP, after a .txt file and one of its steps, from 1"


class StepPhoto(NamedTuple):
    text: Path
    step: int  # from 0
    number: int  # among the step's photos, from 1
    path: Path
    xml: Path | None


def step_photos(files: Sequence[Path], report: OnError) -> list[StepPhoto]:
    """Return each photo that is named after a text, in the order of the steps."""
    images = [path for path in files if path.suffix.lower() in _IMAGE_SUFFIXES]
    texts, nearest_image = Nearest(path for path in files if path.suffix.lower() == ".txt"), Nearest(images)

    claims = {xml: nearest_image.find(xml.stem, xml) for xml in files if xml.suffix.lower() == ".xml"}
    xml_files = dict[Path, Path]()
    for xml, image in _settled(claims.items(), "has no image of the same name", report):
        if xml_files.setdefault(image, xml) != xml:
            report(StepgraphError(f"{xml}: {image} has its boxes in {xml_files[image]}; keep one of the two"))

    names, claims = {}, dict.fromkeys(images)
    for image in images:
        for name in filter(None, (pattern.fullmatch(image.stem) for pattern in _PHOTO_NAMES)):
            match, best = texts.find(name[1], image), claims[image]
            if match and (not best or match.closeness > best.closeness):
                names[image], claims[image] = name, match
    photos = (
        StepPhoto(text, int(names[image][2]) - 1, int(names[image][3] or 1), image, xml_files.get(image))
        for image, text in _settled(claims.items(), MISNAMED, report)
    )
    return sorted(photos, key=lambda photo: photo[:4])


def _settled(
    claims: Iterable[tuple[Path, Match | None]], unmatched: str, report: OnError
) -> Iterator[tuple[Path, Path]]:
    """Yield each file with the one that it belongs to, and report the rest.

    A file whose partner is missing must not take a namesake's, so a closer claim on a file beats a farther.
    Claims from the file's own subfolders compete only with those of their own name.
    """
    claims, closest = list(claims), dict[tuple[Path, str | None], tuple[int, bool]]()
    for path, match in claims:
        if match and len(match.paths) == 1:
            for rivals in (match.paths[0], None), (match.paths[0], path.stem):
                closest[rivals] = max(match.closeness, closest.get(rivals, match.closeness))
    for path, match in claims:
        if not match:
            report(StepgraphError(f"{path}: {unmatched}"))
            continue
        partner, *others = match.paths
        if others:
            report(
                StepgraphError(f"{path}: may belong to {partner} or {others[0]}; put it beside the right one")
            )
        elif match.closeness == closest[partner, path.stem if path.is_relative_to(partner.parent) else None]:
            yield path, partner
        else:
            report(StepgraphError(f"{path}: {unmatched}"))
