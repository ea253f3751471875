"""Reading and writing files, with errors that name them."""

import errno
import hashlib
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from stepgraph.core.errors import StepgraphError

_UNWRITABLE = {
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOTDIR,
    errno.EEXIST,
    errno.ENOSPC,
    errno.EDQUOT,
}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn a failure to read or write `path` into a message for the user."""
    try:
        yield
    except UnicodeDecodeError:
        raise StepgraphError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise file_error(path, error) from None


def file_error(path: Path, error: OSError) -> StepgraphError:
    """Return the user-facing error for a failed file operation.

    The user never chose a path in the cache, so a message about one names the setting that moves the cache.
    """
    cause = f"{path}: {error.strerror or error}"
    if error.errno in _UNWRITABLE and path.is_relative_to(cache_folder()):
        cause += "; set STEPGRAPH_CACHE to a folder that you can write to"
    return StepgraphError(cause)


def read_text(path: Path) -> str:
    with naming(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success, so a failure leaves the old file intact."""
    with naming(path):
        if path.exists() and not path.is_file() and not path.is_dir():
            yield path  # A device or a pipe must not be replaced by a regular file.
            return
        path = path.resolve()  # A symbolic link must not be replaced either.
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.parent / f".{uuid.uuid4().hex}.partial{path.suffix}"
        try:
            if old_stat := path.stat() if path.is_file() else None:
                scratch.touch(0o600)  # A private file's new content must never be readable by others.
            yield scratch
            if old_stat:
                _copy_permissions(old_stat, scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def _copy_permissions(old_stat: os.stat_result, path: Path) -> None:
    with suppress(OSError):  # Only root may change the owner, and only a group's member may set the group.
        os.chown(path, -1, old_stat.st_gid)
        os.chown(path, old_stat.st_uid, -1)
    with suppress(OSError):  # Some file systems have no modes.
        path.chmod(stat.S_IMODE(old_stat.st_mode))


def remove_partial_files(folder: Path) -> None:
    """Delete the temporary files that a killed process left in `replacing`.

    Call it only when nothing else writes to the folder.
    """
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
    """Return the folder of recomputable results. Deleting it changes only the time that a run takes."""
    return Path(os.environ.get("STEPGRAPH_CACHE") or user_cache_path("stepgraph"))
