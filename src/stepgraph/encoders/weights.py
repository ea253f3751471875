"""Finding and checking the checkpoints that the user brings, such as VinVL's and GLIP's."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.encoders.back_ends.base import Checkpoint
from stepgraph.encoders.back_ends.registry import chosen_back_ends
from stepgraph.encoders.settings import SEEDED, BackEnds

WHERE = "docs/features.md says where their makers publish them"


def needed_files(back_ends: BackEnds) -> dict[str, Sequence[str]]:
    """Name the files that the user must bring, for each back end that needs any."""
    chosen = chosen_back_ends(back_ends).items()
    return {name: files for name, back_end in chosen if (files := back_end.files(back_ends))}


def is_seeded(back_ends: BackEnds) -> bool:
    """Tell whether random weights stand in for a checkpoint."""
    return back_ends.weights == SEEDED and bool(needed_files(back_ends))


@cache
def _digest(path: Path, _changed: int) -> str:
    return file_digest(path)


class Weights:
    """The checkpoints that some back ends need. Creating one checks that they are all there."""

    def __init__(self, back_ends: BackEnds) -> None:
        needed = needed_files(back_ends)
        self.checkpoints = dict.fromkeys(needed, Checkpoint(None, SEEDED))
        self.sha256: dict[str, str] = {}
        if not needed or is_seeded(back_ends):
            return
        folder = _folder(back_ends.weights, [file for files in needed.values() for file in files])
        for name, files in needed.items():
            path = folder / files[0]
            self.sha256[name] = sha256 = _digest(path, path.stat().st_mtime_ns)
            if (pinned := back_ends.sha256.get(name, sha256).lower()) != sha256:
                raise StepgraphError(f"{path}: its SHA-256 is {sha256}, but {pinned} is expected")
            self.checkpoints[name] = Checkpoint(path, f"{name}@sha256:{sha256}")


def _folder(location: str | None, needed: Sequence[str]) -> Path:
    if not location:
        raise StepgraphError(f"weights: name a folder that holds {', '.join(needed)}; {WHERE}")
    folder = Path(location).expanduser()
    if not folder.is_dir():
        raise StepgraphError(f"{folder}: not a folder; name the one that holds {', '.join(needed)}")
    if missing := [file for file in needed if not (folder / file).is_file()]:
        raise StepgraphError(f"{folder}: missing {', '.join(missing)}; {WHERE}")
    return folder
