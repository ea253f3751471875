"""Tell a how-to's text from the other .txt files that collect in a labelling folder."""

import re
from pathlib import Path

CLASS_LISTS = ("classes", "predefined_classes")  # LabelImg keeps these itself.
_ABOUT_THE_FOLDER = re.compile(
    r"(read_?me|licen[cs]e|copying|changelog|requirements|notes?|todo|guidelines|labels?|label_?map)(\W.*)?",
    re.I,
)
_YOLO_BOX = re.compile(r"\d+(\s+[\d.e-]+){4,}")
MAX_NAME_WORDS = 3


def stray_kind(path: Path, lines: list[str]) -> str | None:
    """Return what a text that nobody has labelled is, or None if it may be a how-to."""
    if _ABOUT_THE_FOLDER.fullmatch(path.stem):
        return "a note about the folder"
    if not lines:
        return "an empty file"
    if all(_YOLO_BOX.fullmatch(line) for line in lines):
        return "boxes in YOLO's format; save them as Pascal VOC"
    if all(len(line.split()) <= MAX_NAME_WORDS and not line.endswith(tuple(".!?。")) for line in lines):
        return "a list of names"
    return None
