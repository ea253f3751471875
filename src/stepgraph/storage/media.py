"""Where images and videos are: a URL, or a path that is absolute in memory and relative in a file."""

import os
import re
from pathlib import Path

from stepgraph.core.files import digest, write_bytes
from stepgraph.core.procedure import Procedure


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def is_missing(place: str) -> bool:
    """Whether it is a path at which no file can be found. A URL is not looked up."""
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
    """Save under a hash of the content, so that a table changes whenever one of its images does."""
    suffix = re.search(r"\.[a-z0-9]{2,4}$", name.lower())
    path = folder.resolve() / (digest(content)[:24] + (suffix[0] if suffix else ""))
    write_bytes(path, content)
    return path
