"""Finding the files of VinVL and GLIP, which the user brings."""

import json
from functools import cache
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.features.settings import SEEDED, BackEnds, Checkpoint
from stepgraph.storage.files import file_digest, read_text

LABEL_MAP = "VG-SGG-dicts-vgoi6-clipped.json"
FILES: dict[Checkpoint, list[str]] = {
    "vinvl": ["vinvl_vg_x152c4.pth", LABEL_MAP],
    "glip": ["glip_tiny_model_o365_goldg_cc_sbu.pth"],
}
VINVL_CLASSES = 1595  # the first is the background
WHERE = "docs/features.md says where their makers publish them"


@cache
def _digest(path: Path, _changed: int) -> str:
    return file_digest(path)


class Weights:
    """The checkpoints that some back ends need. Making one checks that they are all there."""

    def __init__(self, back_ends: BackEnds) -> None:
        self.paths: dict[Checkpoint, Path] = {}  # empty if they are seeded
        self.vinvl_classes = [f"class {number}" for number in range(VINVL_CLASSES)]
        if back_ends.checkpoints and not back_ends.seeded:
            folder = _folder(back_ends)
            self.paths = {name: folder / FILES[name][0] for name in back_ends.checkpoints}
            if "vinvl" in self.paths:
                self.vinvl_classes = _read_label_map(folder / LABEL_MAP)
        self.sha256 = {name: _digest(path, path.stat().st_mtime_ns) for name, path in self.paths.items()}
        for name, found in self.sha256.items():
            if (pinned := back_ends.sha256.get(name, found).lower()) != found:
                raise StepgraphError(f"{self.paths[name]}: its SHA-256 is {found}, but {pinned} is expected")

    def name(self, back_end: Checkpoint) -> str:
        return f"{back_end}@sha256:{self.sha256[back_end]}" if self.paths else SEEDED


def _folder(back_ends: BackEnds) -> Path:
    needed = [file for name in back_ends.checkpoints for file in FILES[name]]
    if not back_ends.weights:
        raise StepgraphError(f"weights: name a folder that holds {', '.join(needed)}; {WHERE}")
    folder = Path(back_ends.weights).expanduser()
    if not folder.is_dir():
        raise StepgraphError(f"{folder}: not a folder; name the one that holds {', '.join(needed)}")
    if missing := [file for file in needed if not (folder / file).is_file()]:
        raise StepgraphError(f"{folder}: missing {', '.join(missing)}; {WHERE}")
    return folder


def _read_label_map(path: Path) -> list[str]:
    try:
        names = {int(number): name for name, number in json.loads(read_text(path))["label_to_idx"].items()}
        return ["background", *(names[number] for number in range(1, VINVL_CLASSES))]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StepgraphError(
            f"{path}: not VinVL's label map, whose `label_to_idx` counts from 1 to {VINVL_CLASSES - 1}"
        ) from None
