"""Read a raw crawl's pages as procedures whose media are the downloaded files."""

from collections.abc import Iterator
from pathlib import Path

from stepgraph.crawl.store import read_crawl
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure
from stepgraph.readers.parse import parse_page


def parse_crawl(site: Path) -> Iterator[Procedure | None]:
    """One item per fetched page: its procedure, or None if it holds none."""
    files = {row.url: str(site.resolve() / row.file) for row in read_crawl(site) if row.file}
    for row in read_crawl(site):
        if row.kind == "page" and row.status == "ok":
            try:
                procedure = parse_page(row.body or b"", row.url, row.url)
            except StepgraphError:
                yield None
            else:
                yield procedure.with_media(files.get).model_copy(update={"fetched": row.fetched})
