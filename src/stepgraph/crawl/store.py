"""A site's raw crawl: `status.parquet`, with a row for every URL and the pages' bytes, beside `media/`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from stepgraph.storage.parquet import read_rows, stamped, write_rows

TABLE = "status.parquet"
SCHEMA = stamped(
    {**dict.fromkeys(["url", "kind", "status", "fetched", "file"], pa.string()), "body": pa.large_binary()},
    "crawl",
    1,
)


class Row(NamedTuple):
    url: str
    kind: Literal["page", "image", "video"]
    status: str
    fetched: str
    file: str | None = None  # a medium's path, from the site's folder
    body: bytes | None = None  # a page's content


def write_crawl(rows: Iterable[Row], folder: Path) -> None:
    write_rows((row._asdict() for row in rows), SCHEMA, folder / TABLE)


def read_crawl(folder: Path) -> Iterator[Row]:
    return (Row(**row) for row in read_rows(folder / TABLE, SCHEMA))


def crawled_sites(folder: Path) -> list[Path]:
    """The folders SOURCE/HOST of a whole crawl."""
    return sorted(table.parent for table in folder.glob(f"*/*/{TABLE}"))
