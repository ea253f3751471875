"""Read a raw crawl's pages."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.store import Kind, Row, read_crawl
from stepgraph.readers.page import NoProcedure
from stepgraph.readers.parse import Reading, read_page
from stepgraph.readers.sites import OTHER, SITES


class Outcome(NamedTuple):
    url: str
    site: str
    found: Procedure | str  # the procedure, or why the page gives none


def read_copy(row: Row, body: bytes) -> Reading | None:
    """Parse a stored page, or return None if it is damaged or over a limit."""
    try:
        site = SITES.get(row.site or "", OTHER)
        return read_page(body, OTHER.document_id(row.url), row.address, site, row.url, row.charset)
    except StepgraphError:
        return None


def found_in(row: Row) -> Procedure | NoProcedure | None:
    """Return what a row's body holds, or None if it is unreadable."""
    reading = read_copy(row, row.body or b"")
    return reading.found if reading else None


def described(row: Row, reading: Reading | None) -> Row:
    """Return the row updated with the result of parsing its page."""
    if reading is None:
        return row._replace(found="unreadable", document=None, links=None)
    site, url, parsed = reading.site, reading.url, reading.found
    if isinstance(parsed, Procedure):
        return row._replace(site=site.name, found="procedure", document=parsed.id, links=parsed.media)
    return row._replace(site=site.name, found=parsed.kind, document=url and site.document_id(url), links=None)


def file_of(url: str) -> str | None:
    """Return a saved page's path in its folder, from the URL that stands for it, or None for a real URL."""
    parts = urlsplit(url)
    return unquote(parts.path[1:]) if parts.netloc.endswith(".invalid") else None


def media_of(procedure: Procedure) -> list[tuple[Kind, str]]:
    images: list[tuple[Kind, str]] = [("image", url) for url in procedure.all_images]
    return images + [("video", url) for url in procedure.all_videos]


def _pages(folder: Path, bodies: bool = True) -> Iterator[Row]:
    """Yield the rows of pages. An empty shell is left out, because the row of its content stands for it."""
    return (row for row in read_crawl(folder, bodies) if row.kind == "page" and row.found != "continued")


def parse_crawl(folder: Path) -> Iterator[Outcome]:
    """Yield the outcome of each page. A procedure's media are the downloaded files."""
    root = folder.resolve()
    files = {
        (row.kind, row.url): str(root / row.file) for row in read_crawl(folder, bodies=False) if row.file
    }
    total = sum(1 for _ in _pages(folder, bodies=False))
    for row in progress(_pages(folder), folder.name, total):
        site = row.site or OTHER.name
        if row.body is None:
            yield Outcome(row.url, site, row.status)
        elif row.found == "off_topic":
            yield Outcome(row.url, site, row.found)
        elif not (reading := read_copy(row, row.body)):
            yield Outcome(row.url, site, "unreadable")
        elif isinstance(procedure := reading.found, Procedure):
            procedure.fetched, procedure.read_from = row.fetched, file_of(row.url)
            procedure.url = procedure.url and reading.site.page_url(procedure.url)
            stored_files = {
                url: files[kind, url] for kind, url in media_of(procedure) if (kind, url) in files
            }
            yield Outcome(row.url, reading.site.name, procedure.with_media(stored_files.get))
        else:
            yield Outcome(row.url, reading.site.name, procedure.kind)
