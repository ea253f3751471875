"""Crawl one site: its sitemap, the pages listed there, and the media that their steps name."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup
from protego import Protego

from stepgraph.console import progress
from stepgraph.crawl.fetch import USER_AGENT, Fetcher, Reply
from stepgraph.crawl.store import Row, write_crawl
from stepgraph.errors import StepgraphError
from stepgraph.readers.parse import parse_page
from stepgraph.storage.images import open_image
from stepgraph.storage.media import store


class Crawler:
    def __init__(self, fetcher: Fetcher, folder: Path, snapshot: str) -> None:
        self.fetcher, self.folder, self.snapshot = fetcher, folder.resolve(), snapshot
        self.robots: dict[str, Protego] = {}
        self.seen: set[str] = set()

    def crawl(self, sitemap: str) -> None:
        listing = BeautifulSoup(self.fetcher.require(sitemap), "xml")
        urls = sorted({place.get_text(strip=True) for place in listing.select("url > loc")})
        rows = (row for url in progress(urls, urlsplit(sitemap).netloc) for row in self._visit(url))
        write_crawl(rows, self.folder)

    def _visit(self, url: str) -> Iterator[Row]:
        reply = self._get(url)
        yield Row(url, "page", reply.status, self.snapshot, body=reply.content or None)
        try:
            procedure = parse_page(reply.content, url, url)
        except StepgraphError:
            return  # the `parse` stage counts it
        images = set(procedure.all_images)
        for medium in procedure.media:
            if medium not in self.seen:
                self.seen.add(medium)
                yield self._download(medium, is_image=medium in images)

    def _download(self, url: str, is_image: bool) -> Row:
        reply = self._get(url)
        row = Row(url, "image" if is_image else "video", reply.status, self.snapshot)
        if reply.status != "ok":
            return row
        path = store(reply.content, urlsplit(url).path, self.folder / "media")
        if is_image:
            try:
                open_image(path)
            except StepgraphError:
                return row._replace(status="not_an_image")
        return row._replace(file=path.relative_to(self.folder).as_posix())

    def _get(self, url: str) -> Reply:
        address = urljoin(url, "/robots.txt")
        if address not in self.robots:
            status, content = self.fetcher.get(address)
            # As RFC 9309 has it: a missing file allows everything, and an unreachable one nothing.
            known = status == "ok" or status.startswith("http_4")
            rules = content.decode("utf-8-sig", "replace") if known else "User-agent: *\nDisallow: /"
            self.robots[address] = Protego.parse(rules)
        if not self.robots[address].can_fetch(url, USER_AGENT):
            return Reply("robots_disallowed")
        return self.fetcher.get(url)
