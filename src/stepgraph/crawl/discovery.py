"""Find a site's pages, from sitemaps, categories and a list of URLs."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from stepgraph.console import say
from stepgraph.crawl.copies import Copies
from stepgraph.crawl.procedures import read_copy
from stepgraph.crawl.sitemaps import read_sitemap
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Row
from stepgraph.errors import StepgraphError
from stepgraph.readers.page import NoProcedure, Page

MAX_URLS = 1_000_000


class Lead(NamedTuple):
    lastmod: str | None = None
    chosen: bool = False  # by the user, by name or by category, so its topic does not matter


def discover(source: LiveSite, copies: Copies) -> dict[str, Lead]:
    """Each page's URL, with what is known about it."""
    site, wanted, home = source.site, source.settings, Page(b"", source.home)
    leads: dict[str, Lead] = {}
    sitemaps = wanted.sitemaps or ([] if wanted.categories or wanted.urls else [site.sitemap])
    for url, lastmod in _from_sitemaps(home.links(sitemaps), source, copies):
        if site.may_be_article(url):
            leads[site.page_url(url)] = Lead(lastmod)
        if len(leads) >= MAX_URLS:
            say(f"warning: {source.name}: only its sitemaps' first {MAX_URLS:,} pages are used")
            break
    categories = home.links(site.category_url(source.home, name) for name in wanted.categories)
    for url in (*map(site.page_url, _from_categories(categories, source, copies)), *home.links(wanted.urls)):
        leads[url] = leads.get(url, Lead())._replace(chosen=True)
    return leads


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


def _from_sitemaps(starts: list[str], source: LiveSite, copies: Copies) -> Iterable[tuple[str, str | None]]:
    walk = _Walk(starts, copies)
    while walk.waiting:
        url, depth = walk.waiting.popleft()
        row = copies.update(copies.row("sitemap", url))
        if (body := _body(row, source, copies)) is None:
            continue
        try:
            sitemap = read_sitemap(body)
        except StepgraphError as error:
            say(f"warning: {source.name}: {url}: {error}")
            continue
        here = Page(b"", row.address or url)
        walk.add(here.links(sitemap.sitemaps), depth + 1)
        yield from ((page, lastmod) for place, lastmod in sitemap.pages.items() if (page := here.link(place)))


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
