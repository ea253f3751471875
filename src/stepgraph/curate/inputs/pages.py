"""Reading of one saved or live page, under the crawler's rules."""

import threading
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from stepgraph.core.console import say
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import naming
from stepgraph.core.params import read_section
from stepgraph.core.procedure import Procedure
from stepgraph.crawl import statuses
from stepgraph.crawl.copies import MAX_BYTES
from stepgraph.crawl.exclusions import EXCLUDED, Exclusions
from stepgraph.crawl.fetch import Reply
from stepgraph.crawl.politeness import PoliteFetcher
from stepgraph.crawl.procedures import media_of
from stepgraph.crawl.saved_files import saved_medium
from stepgraph.crawl.settings import CrawlSettings, SiteSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Kind
from stepgraph.readers.page import NoProcedure
from stepgraph.readers.parse import MAX_PAGE_BYTES, Reading, procedures_of, read_page
from stepgraph.readers.site import host_of
from stepgraph.readers.sites import SITES, site_of
from stepgraph.storage.images import open_image
from stepgraph.storage.media import Files, is_url, store

_NO_ADDRESS = "saved.invalid"  # The domain is reserved, so it is no real site's.


class FoundPage(NamedTuple):
    # Only a recipe manager's export has several. Media are paths if they were saved with it, or else URLs.
    procedures: list[Procedure]
    source: LiveSite | None
    may_fetch: bool


class Pages:
    def __init__(self) -> None:
        self.settings = read_section("crawl", CrawlSettings, snapshot=date.today())
        self.exclusions = Exclusions.read(EXCLUDED)
        sites = dict.fromkeys(SITES, SiteSettings()) | self.settings.sites
        self.sources = {name: LiveSite(name, site) for name, site in sites.items()}

    @cached_property
    def fetcher(self) -> PoliteFetcher:
        return PoliteFetcher(self.settings, lambda: True, threading.Event())

    def live(self, url: str) -> FoundPage:
        """Fetch a page.

        A site that stepgraph or params.yaml knows needs permission. Any other is governed by its robots.txt.
        """
        self.fetcher.trust(url)
        self._pace(source := self._source(url))
        if source and not source.settings.permission:
            raise StepgraphError(f"{url}: {source.refusal}")
        reply = self._get(url, "page")
        reading = read_page(reply.content, url, reply.url, charset=reply.charset)
        if isinstance(shell := reading.found, NoProcedure) and shell.content_url:
            reply = self._get(shell.content_url, "page")
            reading = read_page(reply.content, url, shell.content_url, reading.site, charset=reply.charset)
        return FoundPage(self._procedures(reading, url), source, may_fetch=True)

    def saved(self, path: Path, folder: Path, name: str) -> FoundPage:
        """Read a saved page, whose media are looked for in `folder`. Without an address, its id is `name`."""
        with naming(path), path.open("rb") as file:
            content = file.read(MAX_PAGE_BYTES + 1)
        placeholder_url = f"https://{_NO_ADDRESS}/{quote(bytes(path.relative_to(folder)))}"
        reading = read_page(content, str(path), saved_at=placeholder_url)
        procedures, address = self._procedures(reading, str(path)), reading.url or placeholder_url
        for procedure in procedures:
            if procedure.id.startswith(str(path)) and not reading.url:
                procedure.id = name + procedure.id.removeprefix(str(path))

        def place_of(url: str) -> str | None:
            if file := saved_medium(url, address, path, folder):
                return str(file.resolve())
            return None if host_of(url) == _NO_ADDRESS else url

        placed = [procedure.with_media(place_of) for procedure in procedures]
        if lost := sum(len(p.media) for p in procedures) - sum(len(p.media) for p in placed):
            say(
                f"warning: {path}: {lost} of its pictures and videos are not saved beside it, so are left out"
            )
        source = self._source(address) or self.sources.get(reading.site.name)
        return FoundPage(placed, source, bool(source and source.settings.permission))

    def local_media(self, page: FoundPage, name: str, downloads: Path, report: OnError) -> Files:
        """Return a readable file for each of a page's media. Those that were not saved need permission."""
        files = Files()
        media = {medium: p for p in page.procedures for medium in media_of(p)}
        self._pace(page.source)
        if page.source and page.may_fetch:
            self.fetcher.trust(page.source.home)
        if not page.may_fetch and (missing := sum(is_url(place) for _, place in media)):
            say(
                f"warning: {name}: {missing} of its pictures and videos are not saved beside it, and are not "
                "fetched without the site's permission in params.yaml"
            )
        for (kind, place), procedure in media.items():
            is_needed = kind == "image" or not all(step.images for step in procedure.steps)
            if not is_needed or (is_url(place) and not page.may_fetch):
                continue
            try:
                path = place
                if is_url(place):
                    path = str(store(self._get(place, kind).content, urlsplit(place).path, downloads))
                if kind == "video" or open_image(path):
                    files[place] = path
            except StepgraphError as error:
                report(StepgraphError(f"{name}: {str(error).replace(path, place)}"))
        return files

    def _procedures(self, reading: Reading, name: str) -> list[Procedure]:
        if reading.url and self.exclusions.covers(reading.url):
            raise StepgraphError(f"{name}: is listed in {EXCLUDED}")
        return procedures_of(reading, name)

    def _source(self, url: str) -> LiveSite | None:
        by_address = (source for source in self.sources.values() if host_of(source.home) == host_of(url))
        return next(by_address, self.sources.get(site_of(url).name))

    def _pace(self, source: LiveSite | None) -> None:
        if source and source.settings.delay is not None:
            self.fetcher.crawl = self.settings.model_copy(update={"delay": source.settings.delay})

    def _get(self, url: str, kind: Kind) -> Reply:
        def vet(hop: str) -> str | None:
            if (source := self._source(hop)) and not source.settings.permission:
                return "no_permission"
            return "excluded" if self.exclusions.covers(hop) else None

        if (reply := self.fetcher.visit(url, MAX_BYTES[kind], {}, vet)).status != "ok":
            cause = statuses.explained(reply.status)
            raise StepgraphError(f"{url}: not fetched ({cause}); see the statuses in docs/crawling.md")
        return reply
