"""Keep a copy of each URL up to date, with as few requests as will do."""

from urllib.parse import urlsplit

from stepgraph.crawl import statuses
from stepgraph.crawl.exclusions import Exclusions, excluded
from stepgraph.crawl.fetch import Vet, any_url
from stepgraph.crawl.journal import Journal
from stepgraph.crawl.manners import PoliteFetcher
from stepgraph.crawl.sitemaps import MAX_SITEMAP_BYTES
from stepgraph.crawl.store import MEDIA, Kind, Row
from stepgraph.errors import StepgraphError, VideoError
from stepgraph.readers.parse import MAX_PAGE_BYTES
from stepgraph.storage.images import open_image
from stepgraph.storage.media import store
from stepgraph.video.command import probe

MAX_BYTES: dict[Kind, float] = {
    "sitemap": MAX_SITEMAP_BYTES,
    "listing": MAX_PAGE_BYTES,
    "page": MAX_PAGE_BYTES,
    "image": 50_000_000,
    "video": float("inf"),  # only `crawl.max_megabytes`
}


class Copies:
    def __init__(self, journal: Journal, fetcher: PoliteFetcher, exclusions: Exclusions) -> None:
        self.journal, self.fetcher, self.exclusions = journal, fetcher, exclusions
        self.snapshot = fetcher.crawl.snapshot.isoformat()

    def row(self, kind: Kind, url: str) -> Row:
        return self.journal.get(kind, url) or Row(url, kind, "postponed")

    def is_due(self, row: Row, lastmod: str | None = None, may_have_changed: bool = True) -> bool:
        if row.status in statuses.UNSETTLED:
            return True
        if row.status in statuses.REFUSED and self.fetcher.crawl.ask_again:
            return True
        if row.checked == self.snapshot:
            return False
        if row.status in statuses.REFUSED:
            return row.kind in ("sitemap", "listing")
        if row.status == "ok" or row.status in statuses.GONE:
            return lastmod != row.lastmod if lastmod else may_have_changed
        return True

    def update(
        self, row: Row, vet: Vet = any_url, lastmod: str | None = None, may_have_changed: bool = True
    ) -> Row:
        """The URL's row, after a request if one is due. A failure leaves an earlier copy in place."""
        if self.exclusions.covers_row(row):
            return self.journal.put(excluded(row))
        if not self.is_due(row, lastmod, may_have_changed):
            return row
        validators = {"If-None-Match": row.etag, "If-Modified-Since": row.last_modified}
        reply = self.fetcher.visit(
            row.url,
            MAX_BYTES[row.kind],
            {name: value for name, value in validators.items() if value},
            lambda url: "excluded" if self.exclusions.covers(url, row.site) else vet(url),
        )
        if reply.status == "ok":
            row = self.with_content(row, reply.content)._replace(address=reply.url)
            if row.status == "ok":
                row = row._replace(
                    etag=reply.headers.get("ETag"), last_modified=reply.headers.get("Last-Modified")
                )
        elif reply.status == "excluded":
            row = excluded(row._replace(address=reply.url))
        elif reply.status in statuses.GONE:
            row = Row(row.url, row.kind, reply.status, site=row.site)
        else:
            row = row._replace(status="ok" if reply.status == "http_304" and row.fetched else reply.status)
        if row.status not in statuses.UNSETTLED:
            row = row._replace(checked=self.snapshot, lastmod=lastmod)
        return self.journal.put(row)

    def with_content(self, row: Row, content: bytes) -> Row:
        """The row with this as its copy. The same content keeps its date."""
        if row.kind not in MEDIA:
            is_same = content == self.journal.body(row)
            return row._replace(status="ok", body=content, fetched=row.fetched if is_same else self.snapshot)
        path = store(content, urlsplit(row.url).path, self.journal.folder / "media")
        if row.kind == "image":
            try:
                open_image(path)
            except StepgraphError:
                return row._replace(status="unusable_image")
        else:
            try:
                probe(path)
            except VideoError:
                return row._replace(status="unusable_video")
        file = f"media/{path.name}"
        return row._replace(
            status="ok", file=file, fetched=row.fetched if file == row.file else self.snapshot
        )
