"""Where images and videos are: a URL, or a path that is absolute in memory and relative in a file."""

import os
import re
from pathlib import Path

from stepgraph.core.files import digest, write_bytes
from stepgraph.core.procedure import Procedure

Files = dict[str, str]  # a readable local file for each medium that was available


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def is_missing(place: str) -> bool:
    """Return whether `place` is a path with no file at it. A URL is not checked."""
    return not is_url(place) and not os.path.isfile(place)  # noqa: PTH113 (Path raises for a long name)


def absolute(procedure: Procedure, file: Path) -> Procedure:
    """Resolve the media of a procedure that was read from `file`."""
    folder = file.parent.resolve()
    return procedure.with_media(lambda place: place if is_url(place) else os.path.normpath(folder / place))


def relative(procedure: Procedure, file: Path) -> Procedure:
    """Make media relative to the `file` about to be written, so that it holds no machine's path."""
    folder = file.parent.resolve()
    return procedure.with_media(lambda place: place if is_url(place) else os.path.relpath(place, folder))


def store(content: bytes, name: str, folder: Path) -> Path:
    """Save the content under its hash and return the path, so that a table changes whenever an image does."""
    suffix = re.search(r"\.[a-z0-9]{2,4}$", name.lower())
    path = folder.resolve() / (digest(content)[:24] + (suffix[0] if suffix else ""))
    write_bytes(path, content)
    return path
