"""A source's raw crawl: `status.parquet`, with a row for every URL and the pages' bytes, beside `media/`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from stepgraph.storage.parquet import read_rows, stamped, write_rows

TABLE = "status.parquet"
ROWS_PER_GROUP = 32  # Groups are small because a page can be megabytes.

Kind = Literal["robots", "sitemap", "listing", "page", "image", "video"]
MEDIA: tuple[Kind, ...] = ("image", "video")


class Row(NamedTuple):
    url: str
    kind: Kind
    status: str  # the last attempt's status; a copy from an earlier attempt may still be stored
    fetched: str | None = None  # the snapshot that the copy is from, if there is one
    file: str | None = None  # the copy of an image or a video, relative to the source's folder
    body: bytes | None = None  # the copy of anything else
    checked: str | None = None  # the last snapshot at which the URL was settled
    address: str | None = None  # where the copy came from, after redirects
    lastmod: str | None = None  # the sitemap's `lastmod` when the URL was checked
    etag: str | None = None
    last_modified: str | None = None
    site: str | None = None
    found: str | None = None  # what a page is: "procedure", "off_topic", "continued" or another kind
    document: str | None = None  # a procedure's id
    links: list[str] | None = None  # a procedure's media, a shell's content, or the sitemaps in robots.txt
    # Version 2 added the rest. They are None in an earlier table or journal.
    charset: str | None = None  # from the copy's Content-Type, and empty if that named none
    sitemap: str | None = None  # the sitemap or index that last led to a page
    missing_since: str | None = None  # the snapshot at which the copy's URL was first seen to be gone
    unusable_since: str | None = None  # the snapshot since which replies have been worse than the copy


SCHEMA = stamped(
    dict.fromkeys(Row._fields, pa.string()) | {"body": pa.large_binary(), "links": pa.list_(pa.string())},
    "crawl",
    2,
)


def write_crawl(rows: Iterable[Row], folder: Path) -> None:
    write_rows((row._asdict() for row in rows), SCHEMA, folder / TABLE, ROWS_PER_GROUP)


def read_crawl(folder: Path, bodies: bool = True) -> Iterator[Row]:
    schema = SCHEMA if bodies else SCHEMA.remove(SCHEMA.get_field_index("body"))
    return (Row(**row) for row in read_rows(folder / TABLE, schema))


def crawled_sources(crawl: Path, sites: Sequence[str]) -> list[tuple[str, Path]]:
    """Return each source's corpus and folder.

    A site that the data set no longer names stays on disk, but is left out.
    """
    sources = [("starter", folder) for folder in sorted(crawl.glob("starter/*"))]
    sources += [(name, crawl / "sites" / name) for name in dict.fromkeys(sites)]
    sources += [(folder.name, folder) for folder in sorted(crawl.glob("folders/*"))]
    return [(corpus, folder) for corpus, folder in sources if (folder / TABLE).exists()]
