"""The state of training after each epoch, so that a stopped run goes on from there."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any

from stepgraph.core.files import replacing

_paths: ContextVar[Iterator[Path] | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints_in(folder: Path) -> Iterator[None]:
    """Make each training loop inside the block keep a checkpoint file in `folder`.

    The folder's name must identify the data and settings. The folder is deleted if the block succeeds.
    """
    token = _paths.set(folder / f"{number}.pt" for number in count())
    try:
        yield
    finally:
        _paths.reset(token)
    shutil.rmtree(folder, ignore_errors=True)


def next_checkpoint() -> Path | None:
    return next(paths) if (paths := _paths.get()) else None


def write_checkpoint(state: dict[str, Any], path: Path) -> None:
    import torch

    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(state, file)


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    """Return the saved state, or None if the file is missing or damaged.

    The archive is tested here, because torch does not verify the checksums that it writes.
    """
    import torch

    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                return None
    except (OSError, zipfile.BadZipFile):
        return None
    return dict(torch.load(path, "cpu", weights_only=True))
