"""Reading and writing files, with errors that name them."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from stepgraph.errors import StepgraphError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn a failure to read or write `path` into a message for the user."""
    try:
        yield
    except UnicodeDecodeError:
        raise StepgraphError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise StepgraphError(f"{path}: {error.strerror or error}") from None


def read_text(path: Path) -> str:
    with naming(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that a failure leaves the old file whole."""
    with naming(path):
        if path.exists() and not path.is_file() and not path.is_dir():
            yield path  # a device or pipe must stay what it is
            return
        path = path.resolve()  # and so must a link
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.parent / f".{uuid.uuid4().hex}.partial{path.suffix}"
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """What a killed process left of `replacing`. Call it only when nothing else writes there."""
    for path in folder.glob(".*.partial*"):
        path.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def digest(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def file_digest(path: Path | str) -> str:
    with naming(Path(path)), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    """Work that can be done again. Deleting it changes only the time that a run takes."""
    return Path(os.environ.get("STEPGRAPH_CACHE") or user_cache_path("stepgraph"))
