"""A file of weights that the user names in a setting."""

from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.core.validation import Settings


class PinnedFile(Settings):
    """A path with its file's hash.

    DVC sees only the setting, so the setting must change when the file does.
    """

    path: str
    sha256: str = ""

    def checked(self) -> Path:
        path = Path(self.path).expanduser()
        if (actual := file_digest(path)) != self.sha256.lower():
            raise StepgraphError(f"{path}: to use this file, give `sha256: {actual}` beside its path")
        return path
