"""Recognition of an excluded page in the tables and files that were made from it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.store import MEDIA, Row
from stepgraph.labels.standoff import HASH_LENGTH

Record = dict[str, Any]
# These columns of each format say which page a row belongs to. Others, such as a page's bytes, are not read.
COLUMNS = {
    "crawl": ["url", "kind", "status", "fetched", "file", "address", "site", "document", "links"],
    "keyframes": ["video", "path"],
    "procedures": ["id", "videos", "steps"],
    "features": ["id", "image_sha256"],
}


class Table:
    """A reader of any Parquet file. A file that stepgraph did not write yields no rows."""

    def __init__(self, source: Path | IO[bytes]) -> None:
        self.file = pq.ParquetFile(source)
        self.format = (self.file.schema_arrow.metadata or {}).get(b"stepgraph_format", b"").decode()

    def __iter__(self) -> Iterator[Record]:
        for group in range(self.file.num_row_groups if self.format in COLUMNS else 0):
            yield from self.records(self.file.read_row_group(group, COLUMNS[self.format]))

    def records(self, rows: pa.Table) -> list[Record]:
        return list(rows.select(COLUMNS[self.format]).to_pylist())


def hash_of(place: str | PurePath) -> str:
    """Return the hash in a medium's file name.

    Images and videos are named by their digest. Labels and Label Studio's photos keep only this prefix.
    """
    return PurePath(place).name[:HASH_LENGTH]


class Traces:
    """The ids of the excluded pages, and the hashes of their media and their steps' texts."""

    def __init__(self, exclusions: Exclusions) -> None:
        self.exclusions = exclusions
        self.documents, self.media = set[str](), set[str]()
        # Other pages have these ids and hashes as well, so they must stay.
        self._shared = set[str]()
        # Most rows are the same in every version of a crawl, and judging an address is slow.
        self._covers: Callable[..., bool] = cache(exclusions.covers_row)

    def learn(self, table: Table, is_current: bool = True) -> None:
        """Note the excluded pages' ids and media that a table reveals.

        Pass the crawls first, since they say which videos' keyframes must be deleted.
        """
        if table.format == "crawl":
            self._learn_crawl([Row(**record) for record in table], is_current)
        elif table.format == "keyframes":
            frames = [(hash_of(record["path"]), self.has_medium(record["video"])) for record in table]
            deleted, kept = (
                {frame for frame, is_excluded in frames if is_excluded == excluded}
                for excluded in (True, False)
            )
            self.media |= deleted - kept
            self._shared |= kept if is_current else set()

    def _learn_crawl(self, rows: list[Row], is_current: bool) -> None:
        pages = [row for row in rows if row.kind == "page"]
        others = [page for page in pages if page.fetched and not self._is_excluded(page)]
        named = {url for page in others for url in page.links or []}
        files = [(row, hash_of(row.file)) for row in rows if row.kind in MEDIA and row.file]
        kept = {name for row, name in files if row.url in named and not self._is_excluded(row)}
        kept |= {page.document for page in others if page.document}
        self.documents |= {
            page.document for page in pages if page.document and self._is_excluded(page)
        } - kept
        self.media |= {name for _, name in files} - kept
        self._shared |= kept if is_current else set()

    def _is_excluded(self, row: Row) -> bool:
        return self._covers(
            Row(row.url, row.kind, "", address=row.address, site=row.site, document=row.document)
        )

    def has_document(self, id_: str) -> bool:
        return self.exclusions.covers_id(id_) or (id_ in self.documents and id_ not in self._shared)

    def has_medium(self, place: str | PurePath) -> bool:
        return (name := hash_of(place)) in self.media and name not in self._shared

    def in_record(self, format_: str, record: Record) -> bool:
        if format_ == "crawl":
            is_excluded = self._is_excluded(Row(**record)) or self.has_document(record["document"] or "")
            return bool(record["fetched"]) and is_excluded
        if format_ == "keyframes":
            return self.has_medium(record["video"])
        media = [record["image_sha256"]] if format_ == "features" else _media_of(record)
        return self.has_document(record["id"]) or any(map(self.has_medium, media))

    def in_table(self, table: Table) -> bool:
        return any(self.in_record(table.format, record) for record in table)


def _media_of(procedure: Record) -> Iterable[str]:
    yield from procedure["videos"] or []
    for step in procedure["steps"]:
        yield from (step["images"] or []) + (step["videos"] or [])
