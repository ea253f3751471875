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
    chosen: bool = False  # by the user, by name or by category, so its topic does not matter
    sitemap: str | None = None  # the sitemap or index from which it was reached


class Discovery(NamedTuple):
    leads: dict[str, Lead]  # each page's URL, with what is known about it
    whole_sitemaps: set[str]  # a page that one of these once led to, and that is no lead, has been dropped


def discover(source: LiveSite, copies: Copies) -> Discovery:
    site, wanted, home = source.site, source.settings, Page(b"", source.home)
    starts, guess = home.links(wanted.sitemaps), None
    if not (wanted.sitemaps or wanted.categories or wanted.urls):
        named = home.links(_named_by_robots(source, copies))
        starts = home.links([*named, site.sitemap])
        guess = starts[-1] if named and starts[-1] not in named else None
    leads, is_whole = _from_sitemaps(starts, guess, source, copies)
    # A page can move from one sitemap to another, so none counts as whole unless all are. One that lists
    # nothing at all is more likely broken than true.
    whole = {lead.sitemap for lead in leads.values() if lead.sitemap and is_whole}
    categories = home.links(site.category_url(source.home, name) for name in wanted.categories)
    for url in (*map(site.page_url, _from_categories(categories, source, copies)), *home.links(wanted.urls)):
        leads[url] = leads.get(url, Lead())._replace(chosen=True)
    return Discovery(leads, whole)


def _named_by_robots(source: LiveSite, copies: Copies) -> list[str]:
    """The sitemaps in robots.txt. They are stored, for when it fails and so that a rerun needs no request."""
    row = copies.row("robots", urljoin(source.home, "/robots.txt"))
    is_current = any(
        r.status == "ok" and r.checked == copies.snapshot for r in copies.journal.rows("sitemap")
    )
    if (row.links is None or not is_current) and (
        named := copies.fetcher.sitemaps_of(source.home)
    ) is not None:
        row = copies.journal.put(row._replace(status=copies.fetcher.robots_statuses[row.url], links=named))
    return row.links or []


class _Walk:
    """Breadth first, each URL once, and no deeper than `crawl.max_depth`."""

    def __init__(self, starts: list[str], copies: Copies) -> None:
        self.max_depth, self.seen = copies.fetcher.crawl.max_depth, set(starts)
        self.waiting = deque((url, 0) for url in starts)

    def add(self, urls: Iterable[str], depth: int) -> None:
        for url in urls:
            if url not in self.seen and depth <= self.max_depth and len(self.seen) < MAX_URLS:
                self.seen.add(url)
                self.waiting.append((url, depth))


def _body(row: Row, source: LiveSite, copies: Copies) -> bytes | None:
    if row.status not in ("ok", "over_budget", "postponed"):
        fallback = "; using the copy from before" if row.fetched else ""
        say(f"warning: {source.name}: {row.url} cannot be fetched ({row.status}){fallback}")
    return copies.journal.body(row)


def _from_sitemaps(
    starts: list[str], guess: str | None, source: LiveSite, copies: Copies
) -> tuple[dict[str, Lead], bool]:
    """The pages, and whether every sitemap was read to its end. `guess` is a start that need not exist."""
    walk, leads, is_whole = _Walk(starts, copies), dict[str, Lead](), True
    start_of = {url: url for url in starts}
    while walk.waiting:
        url, depth = walk.waiting.popleft()
        row = copies.update(copies.row("sitemap", url))
        if url == guess and not row.fetched and row.status not in statuses.UNSETTLED:
            continue
        sitemap = _sitemap(row, source, copies)
        here = Page(b"", row.address or url)
        walk.add(inner := here.links(sitemap.sitemaps), depth + 1)
        for address in inner:
            start_of.setdefault(address, start_of[url])
        is_whole &= row.status == "ok" and not sitemap.is_damaged and walk.seen.issuperset(inner)
        for place, lastmod in sitemap.pages.items():
            if (page := here.link(place)) and source.site.may_be_article(page):
                leads[source.site.page_url(page)] = Lead(lastmod, sitemap=start_of[url])
            if len(leads) >= MAX_URLS:
                say(f"warning: {source.name}: only its sitemaps' first {MAX_URLS:,} pages are used")
                return leads, False
    return leads, is_whole


def _sitemap(row: Row, source: LiveSite, copies: Copies) -> Sitemap:
    nothing = Sitemap({}, [], is_damaged=True)
    if (body := _body(row, source, copies)) is None:
        return nothing
    try:
        sitemap = read_sitemap(body)
    except StepgraphError as error:  # a version 1 crawl stored whatever came
        say(f"warning: {source.name}: {row.url}: {error}")
        copies.journal.put(Row(row.url, row.kind, "unusable_sitemap"))
        return nothing
    if sitemap.is_damaged:
        say(f"warning: {source.name}: {row.url} is damaged or cut short; using what can be read of it")
    return sitemap


def _from_categories(starts: list[str], source: LiveSite, copies: Copies) -> Iterable[str]:
    walk = _Walk(starts, copies)
    while walk.waiting:
        url, depth = walk.waiting.popleft()
        row = copies.update(copies.row("listing", url)._replace(site=source.site.name), source.vet_page)
        if (body := _body(row, source, copies)) is None:
            continue
        found = (reading := read_copy(row, body)) and reading.found
        if isinstance(found, NoProcedure) and found.kind in ("listing", "collection", "empty_shell"):
            walk.add(found.listings, depth + 1)
            if found.continued_at and (found.pages or found.listings or found.kind == "empty_shell"):
                walk.add([found.continued_at], depth)
            yield from found.pages
        if url in starts and not (
            isinstance(found, NoProcedure) and (found.pages or found.listings or found.continued_at)
        ):
            say(f"warning: {source.name}: {url} lists no pages")
