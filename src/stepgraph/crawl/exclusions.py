"""The pages and media that must not be crawled or kept."""

import fcntl
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self, get_args

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, read_text
from stepgraph.crawl.journal import Journal
from stepgraph.crawl.store import Kind, Row
from stepgraph.readers.sites import OTHER, SITES, site_of
from stepgraph.storage.media import is_url

EXCLUDED = Path("datasets/excluded.txt")


def _key(url: str, where: str) -> str:
    """Return a key that is the same for every spelling of a page's address."""
    address = url if "://" in url else f"https://{url}"
    try:
        key = site_of(address).document_id(address)
    except ValueError:
        key = ""
    if not is_url(address) or not any(mark in key.partition("/")[0] for mark in ".:") or "*" in key[:-1]:
        raise StepgraphError(f"{where}: {url!r} is not an http(s) URL, or the start of one followed by *")
    return key


def _keys(text: str, path: Path) -> list[str]:
    lines = enumerate(text.splitlines(), 1)
    entries = ((number, f" {line}".expandtabs().partition(" #")[0].strip()) for number, line in lines)
    return [_key(entry, f"{path}:{number}") for number, entry in entries if entry]


class Exclusions:
    def __init__(self, keys: Iterable[str] = ()) -> None:
        self.keys = set(keys)
        self.starts = tuple(key[:-1] for key in self.keys if key.endswith("*"))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the exclusion list.

        A refresh runs the last commit, but it also obeys the checkout's list, committed or not.
        """
        paths = {path, Path(os.environ.get("STEPGRAPH_CHECKOUT", ""), path)}
        return cls(key for file in sorted(paths) if file.exists() for key in _keys(read_text(file), file))

    def covers(self, url: str, site: str | None = None) -> bool:
        if not self.keys:
            return False
        readers = (OTHER, site_of(url), SITES.get(site or "", OTHER))
        return any(self.covers_id(reader.document_id(url)) for reader in readers)

    def covers_row(self, row: Row) -> bool:
        """Return whether the list covers a row's requested URL, its final URL, or the one its page states."""
        addresses = filter(None, [row.url, row.address])
        return self.covers_id(row.document or "") or any(self.covers(url, row.site) for url in addresses)

    def covers_id(self, key: str) -> bool:
        return key in self.keys or f"{key}/".startswith(self.starts)

    def apply(self, journal: Journal) -> int:
        """Remove the copies that the list covers, and return how many there were."""
        covered = [row for row in journal.rows(*get_args(Kind)) if row.fetched and self.covers_row(row)]
        for row in covered:
            journal.put(excluded(row))
        return len(covered)


def excluded(row: Row) -> Row:
    """Return the row of an excluded URL, which keeps just enough to recognise it without a request."""
    return Row(
        row.url,
        row.kind,
        "excluded",
        address=row.address,
        site=row.site,
        found=row.found,
        document=row.document,
    )


def add_exclusion(url: str, path: Path) -> Exclusions:
    """Add a URL to the exclusion list, and return the updated list.

    It locks the list file itself, which every user of the project and every node shares.
    """
    key = _key(url := url.strip(), "URL")
    if not url.isprintable():
        raise StepgraphError(f"URL: {url!r} holds a line break or another control character")
    with naming(path), path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        text = file.read().decode("utf-8-sig")
        if key not in _keys(text, path):
            separator = "\n" if text and not text.endswith("\n") else ""
            file.write(f"{separator}{url}\n".encode())
    return Exclusions.read(path)
