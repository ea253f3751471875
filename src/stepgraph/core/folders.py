"""The files that a user sees in a folder."""

import os
from pathlib import Path

from stepgraph.core.errors import OnError, StepgraphError, stop
from stepgraph.core.files import file_error

# Operating systems, archivers and Office leave these beside a user's files.
_HIDDEN = (".", "~$", "__MACOSX", "$RECYCLE.BIN", "@eaDir")


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN)


def visible_files(folder: Path, report: OnError = stop) -> list[Path]:
    """Return the files in a folder and below it, sorted, without the hidden ones.

    A link to a folder elsewhere is followed once. A folder that cannot be listed goes to `report`.
    """
    if not folder.is_dir():
        raise StepgraphError(f"{folder}: no such folder")
    root, linked, files = folder.resolve(), set[Path](), list[Path]()

    def is_new(path: Path) -> bool:
        if not path.is_symlink():
            return True
        target = path.resolve()
        if target in linked or target.is_relative_to(root) or root.is_relative_to(target):
            return False
        linked.add(target)
        return True

    def unlisted(error: OSError) -> None:
        report(file_error(Path(error.filename), error))

    for parent, folders, names in os.walk(folder, onerror=unlisted, followlinks=True):
        folders[:] = [name for name in sorted(folders) if not is_hidden(name) and is_new(Path(parent, name))]
        files += [Path(parent, name) for name in names if not is_hidden(name)]
    # A pipe would never end. A broken link stays, so that whoever reads it can name it.
    return sorted(path for path in files if os.path.isfile(path) or not os.path.exists(path))  # noqa: PTH110, PTH113
