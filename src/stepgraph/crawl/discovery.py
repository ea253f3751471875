"""Find a site's pages, from sitemaps, categories and a list of URLs."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urljoin

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.crawl import statuses
from stepgraph.crawl.copies import Copies
from stepgraph.crawl.procedures import read_copy
from stepgraph.crawl.sitemaps import Sitemap, read_sitemap
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Row
from stepgraph.readers.page import NoProcedure, Page

MAX_URLS = 1_000_000


class Lead(NamedTuple):
    lastmod: str | None = None
    chosen: bool = False  # The user chose it by URL or by category, so its topic does not matter.
    sitemap: str | None = None  # the sitemap or index from which it was reached


class Discovery(NamedTuple):
    leads: dict[str, Lead]  # each page's URL, with what is known about it
    # These were read completely. A page that one of them once listed, and that is not in `leads`, was
    # dropped.
    whole_sitemaps: set[str]


def discover(source: LiveSite, copies: Copies) -> Discovery:
    site, settings, home = source.site, source.settings, Page(b"", source.home)
    starts, guess = home.links(settings.sitemaps), None
    if not (settings.sitemaps or settings.categories or settings.urls):
        robots_sitemaps = home.links(_named_by_robots(source, copies))
        starts = home.links([*robots_sitemaps, site.sitemap])
        guess = starts[-1] if robots_sitemaps and starts[-1] not in robots_sitemaps else None
    leads, is_complete = _from_sitemaps(starts, guess, source, copies)
    # A page can move between sitemaps, so none counts as complete unless all are. One that lists
    # nothing at all is more likely broken than true.
    complete_sitemaps = {lead.sitemap for lead in leads.values() if lead.sitemap and is_complete}
    categories = home.links(site.category_url(source.home, name) for name in settings.categories)
    for url in (
        *map(site.page_url, _from_categories(categories, source, copies)),
        *home.links(settings.urls),
    ):
        leads[url] = leads.get(url, Lead())._replace(chosen=True)
    return Discovery(leads, complete_sitemaps)


def _named_by_robots(source: LiveSite, copies: Copies) -> list[str]:
    """Return the sitemaps that robots.txt names.

    They are stored, as a fallback for when it fails and so that a rerun needs no request.
    """
    row = copies.row("robots", urljoin(source.home, "/robots.txt"))
    is_current = any(
        r.status == "ok" and r.checked == copies.snapshot for r in copies.journal.rows("sitemap")
    )
    if (row.links is None or not is_current) and (
        sitemaps := copies.fetcher.sitemaps_of(source.home)
    ) is not None:
        row = copies.journal.put(row._replace(status=copies.fetcher.robots_statuses[row.url], links=sitemaps))
    return row.links or []


class _Walk:
    """A breadth-first queue that takes each URL once, and goes no deeper than `crawl.max_depth`."""

    def __init__(self, starts: list[str], copies: Copies) -> None:
        self.max_depth, self.enqueued = copies.fetcher.crawl.max_depth, set(starts)
        self.queue = deque((url, 0) for url in starts)

    def add(self, urls: Iterable[str], depth: int) -> None:
        for url in urls:
            if url not in self.enqueued and depth <= self.max_depth and len(self.enqueued) < MAX_URLS:
                self.enqueued.add(url)
                self.queue.append((url, depth))


def _body(row: Row, source: LiveSite, copies: Copies) -> bytes | None:
    if row.status not in ("ok", "over_budget", "postponed"):
        fallback = "; using the copy from before" if row.fetched else ""
        say(f"warning: {source.name}: {row.url} cannot be fetched ({row.status}){fallback}")
    return copies.journal.body(row)


def _from_sitemaps(
    starts: list[str], guess: str | None, source: LiveSite, copies: Copies
) -> tuple[dict[str, Lead], bool]:
    """Return the sitemaps' pages, and whether every sitemap was read completely.

    `guess` is a start URL that need not exist.
    """
    walk, leads, is_complete = _Walk(starts, copies), dict[str, Lead](), True
    start_of = {url: url for url in starts}
    while walk.queue:
        url, depth = walk.queue.popleft()
        row = copies.update(copies.row("sitemap", url))
        if url == guess and not row.fetched and row.status not in statuses.UNSETTLED:
            continue
        sitemap = _sitemap(row, source, copies)
        base = Page(b"", row.address or url)
        walk.add(children := base.links(sitemap.sitemaps), depth + 1)
        for address in children:
            start_of.setdefault(address, start_of[url])
        is_complete &= row.status == "ok" and not sitemap.is_damaged and walk.enqueued.issuperset(children)
        for location, lastmod in sitemap.pages.items():
            if (page := base.link(location)) and source.site.may_be_article(page):
                leads[source.site.page_url(page)] = Lead(lastmod, sitemap=start_of[url])
            if len(leads) >= MAX_URLS:
                say(f"warning: {source.name}: only its sitemaps' first {MAX_URLS:,} pages are used")
                return leads, False
    return leads, is_complete


def _sitemap(row: Row, source: LiveSite, copies: Copies) -> Sitemap:
    unreadable = Sitemap({}, [], is_damaged=True)
    if (body := _body(row, source, copies)) is None:
        return unreadable
    try:
        sitemap = read_sitemap(body)
    except StepgraphError as error:  # A version 1 crawl stored replies without checking them.
        say(f"warning: {source.name}: {row.url}: {error}")
        copies.journal.put(Row(row.url, row.kind, "unusable_sitemap"))
        return unreadable
    if sitemap.is_damaged:
        say(f"warning: {source.name}: {row.url} is damaged or cut short; using what can be read of it")
    return sitemap


def _from_categories(starts: list[str], source: LiveSite, copies: Copies) -> Iterable[str]:
    walk = _Walk(starts, copies)
    while walk.queue:
        url, depth = walk.queue.popleft()
        row = copies.update(copies.row("listing", url)._replace(site=source.site.name), source.vet_page)
        if (body := _body(row, source, copies)) is None:
            continue
        parsed = (reading := read_copy(row, body)) and reading.found
        if isinstance(parsed, NoProcedure) and parsed.kind in ("listing", "collection", "empty_shell"):
            walk.add(parsed.listings, depth + 1)
            if parsed.continued_at and (parsed.pages or parsed.listings or parsed.kind == "empty_shell"):
                walk.add([parsed.continued_at], depth)
            yield from parsed.pages
        if url in starts and not (
            isinstance(parsed, NoProcedure) and (parsed.pages or parsed.listings or parsed.continued_at)
        ):
            say(f"warning: {source.name}: {url} lists no pages")
