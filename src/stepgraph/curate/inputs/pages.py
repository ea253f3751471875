"""Reading of one saved or live page, under the crawler's rules."""

import threading
from collections.abc import Callable
from datetime import date
from functools import cached_property
from pathlib import Path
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
from stepgraph.crawl.saved import saved_medium
from stepgraph.crawl.settings import CrawlSettings, SiteSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Kind
from stepgraph.readers.page import NoProcedure
from stepgraph.readers.parse import MAX_PAGE_BYTES, Reading, procedure_of, read_page
from stepgraph.readers.site import host_of
from stepgraph.readers.sites import SITES, site_of
from stepgraph.storage.images import open_image
from stepgraph.storage.media import store

Files = dict[str, str]  # a readable local file for each medium that was available


class Pages:
    def __init__(self, downloads: Path, report: OnError) -> None:
        self.downloads, self.report = downloads, report
        self.settings = read_section("crawl", CrawlSettings, snapshot=date.today())
        self.exclusions = Exclusions.read(EXCLUDED)
        sites = dict.fromkeys(SITES, SiteSettings()) | self.settings.sites
        self.sources = {name: LiveSite(name, site) for name, site in sites.items()}

    @cached_property
    def fetcher(self) -> PoliteFetcher:
        return PoliteFetcher(self.settings, lambda: True, threading.Event())

    def live(self, url: str) -> tuple[Procedure, Files]:
        """Fetch a page, and return its procedure and local copies of its media.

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
        procedure = self._procedure(reading, url)
        return procedure, self._media(procedure, lambda _: None, may_fetch=True)

    def saved(self, path: Path) -> tuple[Procedure, Files]:
        """Read a saved page, and return its procedure and local copies of its media.

        The media are looked for beside the page. A missing one is fetched only with the site's permission.
        """
        with naming(path), path.open("rb") as file:
            content = file.read(MAX_PAGE_BYTES + 1)
        # The domain is reserved, so it is no real site's.
        placeholder_url = f"https://saved.invalid/{quote(bytes(Path(path.name)))}"
        reading = read_page(content, str(path), saved_at=placeholder_url)
        procedure, address = self._procedure(reading, str(path)), reading.url or placeholder_url
        self._pace(source := self._source(address) or self.sources.get(reading.site.name))
        may_fetch = bool(source and source.settings.permission)
        if source and may_fetch:
            self.fetcher.trust(source.home)
        files = self._media(procedure, lambda url: saved_medium(url, address, path, path.parent), may_fetch)
        if not may_fetch and (missing := len({*procedure.media} - {*files})):
            say(
                f"warning: {path}: {missing} of its pictures and videos are not saved beside it, and are not "
                "fetched without the site's permission in params.yaml"
            )
        saved_files = {
            url: local for url, local in files.items() if not Path(local).is_relative_to(self.downloads)
        }
        procedure = procedure.with_media(
            lambda url: saved_files.get(url) or (None if host_of(url) == "saved.invalid" else url)
        )
        return procedure, files | {local: local for local in saved_files.values()}

    def _procedure(self, reading: Reading, name: str) -> Procedure:
        if reading.url and self.exclusions.covers(reading.url):
            raise StepgraphError(f"{name}: is listed in {EXCLUDED}")
        return procedure_of(reading, name)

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

    def _media(self, procedure: Procedure, saved: Callable[[str], Path | None], may_fetch: bool) -> Files:
        files = {}
        for kind, url in dict.fromkeys(media_of(procedure)):
            if kind == "video" and all(step.images for step in procedure.steps):
                continue
            try:
                path = saved(url)
                if not path and may_fetch and host_of(url) != "saved.invalid":
                    path = store(self._get(url, kind).content, urlsplit(url).path, self.downloads)
                if path and (kind == "video" or open_image(path)):
                    files[url] = str(path.resolve())
            except StepgraphError as error:
                self.report(StepgraphError(f"{procedure.id}: {str(error).replace(str(self.downloads), url)}"))
        return files
