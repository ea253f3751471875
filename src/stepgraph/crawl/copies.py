"""Keep a copy of each URL up to date, with as few requests as will do."""

from urllib.parse import urlsplit

from stepgraph.crawl import statuses
from stepgraph.crawl.acceptance import ContentReads, medium_objection, objection
from stepgraph.crawl.exclusions import Exclusions, excluded
from stepgraph.crawl.fetch import Reply, Vet, any_url
from stepgraph.crawl.freshness import is_due, validators
from stepgraph.crawl.journal import Journal
from stepgraph.crawl.politeness import PoliteFetcher
from stepgraph.crawl.sitemaps import MAX_SITEMAP_BYTES
from stepgraph.crawl.store import MEDIA, Kind, Row
from stepgraph.readers.parse import MAX_PAGE_BYTES
from stepgraph.storage.media import store

MAX_BYTES: dict[Kind, float] = {
    "sitemap": MAX_SITEMAP_BYTES,
    "listing": MAX_PAGE_BYTES,
    "page": MAX_PAGE_BYTES,
    "image": 100_000_000,  # A 200-megapixel JPEG can take 80 MB.
    "video": float("inf"),  # Only `crawl.max_megabytes` limits a video.
}


class Copies:
    def __init__(self, journal: Journal, fetcher: PoliteFetcher, exclusions: Exclusions) -> None:
        self.journal, self.fetcher, self.exclusions = journal, fetcher, exclusions
        self.snapshot = fetcher.crawl.snapshot.isoformat()

    def row(self, kind: Kind, url: str) -> Row:
        return self.journal.get(kind, url) or Row(url, kind, "postponed")

    def update(
        self,
        row: Row,
        vet: Vet = any_url,
        lastmod: str | None = None,
        may_have_changed: bool = True,
        content_reads: ContentReads | None = None,
    ) -> Row:
        """Request the URL if it is due, and return its row. A failure leaves an earlier copy in place."""
        if self.exclusions.covers_row(row):
            return self.journal.put(excluded(row))
        if not is_due(row, self.fetcher.crawl, lastmod, may_have_changed):
            return row
        conditions = validators(row)
        reply = self.fetcher.visit(
            row.url,
            MAX_BYTES[row.kind],
            conditions,
            lambda url: "excluded" if self.exclusions.covers(url, row.site) else vet(url),
        )
        if reply.status == "ok":
            row = self._with_reply(row, reply, content_reads)
        elif reply.status == "excluded":
            row = excluded(row._replace(address=reply.url))
        else:
            is_unchanged = reply.status == "http_304" and reply.url in conditions
            row = row._replace(status="ok" if is_unchanged else reply.status)

        if row.status == "ok":
            row = row._replace(missing_since=None, unusable_since=None)
        elif row.status in statuses.UNUSABLE:
            row = row._replace(unusable_since=row.unusable_since or self.snapshot)
        elif row.status in statuses.GONE:
            row = self.missing(row)
        if row.status not in statuses.UNSETTLED:
            row = row._replace(checked=self.snapshot, lastmod=lastmod)
        return self.journal.put(row)

    def missing(self, row: Row) -> Row:
        """Return the row of a URL that seems to have gone. Its copy stays until another snapshot agrees.

        Two runs at one snapshot do not count, because a retry or a resume can fall in the same outage.
        """
        if row.fetched and row.missing_since in (None, self.snapshot):
            return row._replace(missing_since=self.snapshot)
        return Row(row.url, row.kind, row.status, checked=row.checked, site=row.site, sitemap=row.sitemap)

    def _with_reply(self, row: Row, reply: Reply, content_reads: ContentReads | None) -> Row:
        new = self.with_content(row, reply.content, reply.is_unframed)
        if new.status != "ok":
            return new
        etag, modified = reply.headers.get("ETag"), reply.headers.get("Last-Modified")
        new = new._replace(address=reply.url, etag=etag, last_modified=modified)
        if row.kind in MEDIA:
            return new
        new, old = new._replace(charset=reply.charset), row._replace(body=self.journal.body(row))
        status = objection(new, old, reply.is_unframed, content_reads)
        return row._replace(status=status) if status else new

    def with_content(self, row: Row, content: bytes, is_unframed: bool = False) -> Row:
        """Return the row with `content` as its copy. Unchanged content keeps its `fetched` date."""
        if row.kind not in MEDIA:
            is_same = content == self.journal.body(row)
            return row._replace(status="ok", body=content, fetched=row.fetched if is_same else self.snapshot)
        path = store(content, urlsplit(row.url).path, self.journal.folder / "media")
        if status := medium_objection(row, path, is_unframed):
            return row._replace(status=status)
        file = f"media/{path.name}"
        return row._replace(
            status="ok", file=file, fetched=row.fetched if file == row.file else self.snapshot
        )
