"""Files of a GitHub repository, pinned by commit and SHA-256."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import cache_folder, digest, file_digest, read_text, write_bytes
from stepgraph.crawl.fetch import Fetcher
from stepgraph.crawl.settings import FetchSettings

GITHUB = "https://raw.githubusercontent.com"
PINS = Path(__file__).with_name("pins")


@dataclass(frozen=True)
class Pinned:
    repository: str
    commit: str
    pins: Path | dict[str, str]  # each file's SHA-256 by its path, or a file of them from `sha256sum`
    origin: str = GITHUB

    @cached_property
    def checksums(self) -> dict[str, str]:
        if isinstance(self.pins, dict):
            return self.pins
        return {line[66:]: line[:64] for line in read_text(self.pins).splitlines()}

    @cached_property
    def _fetcher(self) -> Fetcher:
        return Fetcher(FetchSettings())

    def file(self, name: str) -> Path:
        """Return the path of a verified copy of a file.

        It comes from the folder in STEPGRAPH_MIRROR if that is set, and is otherwise downloaded once.
        """
        relative_path, expected = f"{self.repository}/{self.commit}/{name}", self.checksums[name]
        if mirror := os.environ.get("STEPGRAPH_MIRROR"):
            path = Path(mirror, relative_path)
            if not path.is_file():
                raise StepgraphError(f"{path}: missing from the folder in STEPGRAPH_MIRROR")
            _check(str(path), file_digest(path), expected)
            return path.resolve()
        path = cache_folder() / "corpora" / relative_path
        if not path.is_file() or file_digest(path) != expected:
            url = f"{self.origin}/{quote(relative_path)}"
            try:
                content = self._fetcher.require(url)
            except StepgraphError as error:
                raise StepgraphError(f"{error}; without internet, set STEPGRAPH_MIRROR") from None
            _check(url, digest(content), expected)
            write_bytes(path, content)
        return path.resolve()


def _check(where: str, actual: str, expected: str) -> None:
    if actual != expected:
        raise StepgraphError(
            f"{where}: wrong checksum: its SHA-256 starts {actual[:12]}, not {expected[:12]}"
        )
