"""A folder of saved pages, as a raw crawl like any other."""

import threading
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError
from stepgraph.core.folders import visible_files
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.copies import MAX_BYTES, Copies
from stepgraph.crawl.crawler import open_copies
from stepgraph.crawl.exclusions import Exclusions, excluded
from stepgraph.crawl.gaps import warn_of_bad_items
from stepgraph.crawl.procedures import described, media_of, read_copy
from stepgraph.crawl.saved_files import is_asset, newest_first, saved_medium, warn_of_older_copy
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Row, read_crawl
from stepgraph.readers.site import host_of

SUFFIXES = (".html", ".htm", ".xhtml", ".json")


def saved_pages(folder: Path) -> list[Path]:
    files = visible_files(folder)
    pages = [path for path in files if path.suffix.lower() in SUFFIXES and not is_asset(path, folder)]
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
    """Make the crawl in `folder` hold just these pages, and of two copies of a page the newer.

    Fetching media that were not saved needs permission.
    """
    host = f"{folder.name.lower()}.invalid"  # This reserved domain gives each file a URL.
    files = newest_first(saved_pages(pages))
    urls = {f"https://{host}/{quote(bytes(path.relative_to(pages)))}": path for path in files}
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
        taken: dict[str, Path] = {}
        for url, path in progress(urls.items(), folder.name):
            copies.fetcher.pause(0)
            _take_page(copies.row("page", url), path, pages, permitted, copies, taken)
    warn_of_bad_items(folder.name, read_crawl(folder, bodies=False), folder)


def _take_page(
    row: Row, path: Path, pages: Path, permitted: Sequence[LiveSite], copies: Copies, taken: dict[str, Path]
) -> None:
    """Store a page and its media. `taken` has the file of each procedure so far, by its id."""
    row = _from_file(row, path, copies)
    reading = None if row.body is None else read_copy(row, row.body)
    row = described(row, reading) if row.body is not None else row
    row = copies.journal.put(excluded(row) if copies.exclusions.covers_row(row) else row)
    if not (row.fetched and reading and isinstance(reading.found, Procedure)):
        return
    if (newer := taken.setdefault(reading.found.id, path)) != path:
        warn_of_older_copy(path, newer)
        copies.journal.put(Row(row.url, "page", "older_copy", site=row.site, document=row.document))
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
