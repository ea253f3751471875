"""A folder of saved pages, as a raw crawl like any other."""

import posixpath
import threading
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.copies import MAX_BYTES, Copies
from stepgraph.crawl.crawler import open_copies
from stepgraph.crawl.exclusions import Exclusions, excluded
from stepgraph.crawl.gaps import warn_of_bad_items
from stepgraph.crawl.procedures import described, media_of, read_copy
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Row, read_crawl
from stepgraph.readers.site import host_of

SUFFIXES = (".html", ".htm", ".json")


def saved_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise StepgraphError(f"{folder}: no such folder")
    visible = (
        path for path in folder.rglob("*") if not any(p[0] == "." for p in path.relative_to(folder).parts)
    )
    return sorted(path for path in visible if path.is_file())


def saved_pages(folder: Path) -> list[Path]:
    """Return the pages saved in a folder.

    A browser puts the frames and scripts of NAME.html in NAME_files, and those are not pages.
    """
    pages = [
        path
        for path in saved_files(folder)
        if path.suffix.lower() in SUFFIXES
        and not any(part.endswith("_files") for part in path.parent.relative_to(folder).parts)
    ]
    if not pages:
        raise StepgraphError(f"{folder}: holds no {', '.join(SUFFIXES)} files")
    return pages


def crawl_saved(
    pages: Path,
    folder: Path,
    settings: CrawlSettings,
    exclusions: Exclusions,
    stop: threading.Event | None = None,
) -> None:
    """Make the crawl in `folder` hold just these pages.

    Fetching media that were not saved needs permission.
    """
    host = f"{folder.name.lower()}.invalid"  # This reserved domain gives each file a URL.
    urls = {f"https://{host}/{quote(bytes(path.relative_to(pages)))}": path for path in saved_pages(pages)}
    permitted = [
        LiveSite(name, site_settings)
        for name, site_settings in settings.sites.items()
        if site_settings.permission
    ]
    delay = max([settings.delay, *(source.settings.delay or 0 for source in permitted)])
    with open_copies(folder, settings.model_copy(update={"delay": delay}), exclusions, stop) as copies:
        for row in copies.journal.rows("page"):
            if row.url not in urls:
                copies.journal.remove(row)
        for source in permitted:
            copies.fetcher.trust(source.home)
        for url, path in progress(urls.items(), folder.name):
            copies.fetcher.pause(0)
            _take_page(copies.row("page", url), path, pages, permitted, copies)
    warn_of_bad_items(folder.name, read_crawl(folder, bodies=False), folder)


def _take_page(row: Row, path: Path, pages: Path, permitted: Sequence[LiveSite], copies: Copies) -> None:
    row = _from_file(row, path, copies)
    reading = None if row.body is None else read_copy(row, row.body)
    row = described(row, reading) if row.body is not None else row
    row = copies.journal.put(excluded(row) if copies.exclusions.covers_row(row) else row)
    if not (row.fetched and reading and isinstance(reading.found, Procedure)):
        return
    address = reading.url or row.url
    may_fetch = any(s.name == reading.site.name or host_of(s.home) == host_of(address) for s in permitted)
    for kind, url in media_of(reading.found):
        medium = copies.row(kind, url)
        if not copies.exclusions.covers(url) and (file := saved_medium(url, address, path, pages)):
            copies.journal.put(_from_file(medium, file, copies))
        elif host_of(url).endswith(".invalid"):
            copies.journal.put(Row(url, kind, "not_saved"))
        else:
            copies.update(medium, lambda _: None if may_fetch else "no_permission", may_have_changed=False)


def _from_file(row: Row, path: Path, copies: Copies) -> Row:
    try:
        if path.stat().st_size > min(MAX_BYTES[row.kind], copies.fetcher.crawl.max_megabytes * 1e6):
            return Row(row.url, row.kind, "too_large")
        content = path.read_bytes()
    except OSError:
        return row._replace(status="unreadable_file")
    return copies.with_content(row, content)


def saved_medium(url: str, page_url: str, page: Path, pages: Path) -> Path | None:
    """Return the saved file of an image or a video, or None if there is none inside `pages`.

    It may be beside its page, as a browser saves it, or at HOST/PATH, as wget does.
    """
    parts = urlsplit(url)
    path = unquote(parts.path)
    candidates = [pages / parts.netloc / path.lstrip("/")]
    if host_of(url) == host_of(page_url):
        from_page = posixpath.relpath(f"/{path}", posixpath.dirname(unquote(urlsplit(page_url).path)) or "/")
        candidates = [page.parent / from_page, pages / path.lstrip("/"), *candidates]
    try:
        return next(
            (p for p in candidates if p.is_file() and p.resolve().is_relative_to(pages.resolve())), None
        )
    except (OSError, ValueError):  # The URL gives a name that no file can have.
        return None
