"""Crawl one site: the pages that discovery finds, and the media that their steps name."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.copies import Copies
from stepgraph.crawl.discovery import Lead, discover
from stepgraph.crawl.exclusions import Exclusions, excluded
from stepgraph.crawl.freshness import is_due
from stepgraph.crawl.gaps import warn_of_gaps
from stepgraph.crawl.journal import open_journal
from stepgraph.crawl.politeness import PoliteFetcher
from stepgraph.crawl.procedures import described, media_of, read_copy
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Row
from stepgraph.crawl.unlisted import settle_unlisted
from stepgraph.readers.page import NoProcedure


@contextmanager
def open_copies(
    folder: Path, settings: CrawlSettings, exclusions: Exclusions, stop: threading.Event | None
) -> Iterator[Copies]:
    with open_journal(folder) as journal:
        exclusions.apply(journal)
        fetcher = PoliteFetcher(settings, partial(journal.spend, settings.budget), stop or threading.Event())
        with fetcher.session:
            yield (copies := Copies(journal, fetcher, exclusions))
        for url, status in fetcher.robots_statuses.items():
            journal.put(copies.row("robots", url)._replace(status=status))


def crawl_site(
    source: LiveSite,
    folder: Path,
    settings: CrawlSettings,
    exclusions: Exclusions,
    stop: threading.Event | None = None,
) -> None:
    """Bring the crawl in `folder` up to `settings.snapshot`."""
    if not source.settings.permission:
        raise StepgraphError(source.refusal)
    if source.settings.delay is not None:
        settings = settings.model_copy(update={"delay": source.settings.delay})
    with open_copies(folder, settings, exclusions, stop) as copies:
        copies.fetcher.trust(source.home)
        discovery = discover(source, copies)
        _visit_all(discovery.leads, source, copies)
        _visit_all(settle_unlisted(discovery, copies), source, copies)
    warn_of_gaps(source, folder)


def _visit_all(leads: Mapping[str, Lead], source: LiveSite, copies: Copies) -> None:
    def urgency(url: str) -> tuple[bool, str, str]:
        """Return a sort key for a small budget: finish stored pages, then fetch new ones, then the oldest."""
        row = copies.row("page", url)
        return is_due(row, copies.fetcher.crawl, leads[url].lastmod), row.checked or "", url

    for url in progress(sorted(leads, key=urgency), source.name):
        _visit(url, leads[url], source, copies)


def _visit(url: str, lead: Lead, source: LiveSite, copies: Copies, is_content: bool = False) -> Row:
    """Update a page and what it names: its media or, for an empty shell, its content."""

    @cache
    def content_reads(content_url: str) -> bool:
        content_row = _visit(content_url, lead._replace(sitemap=None), source, copies, is_content=True)
        return content_row.found in ("procedure", "off_topic")

    copies.fetcher.pause(0)
    old_row = _distrusting_unknown_charset(copies.row("page", url), copies)
    row = copies.update(
        old_row._replace(site=old_row.site or source.site.name, sitemap=lead.sitemap),
        source.vet_page,
        lead.lastmod,
        content_reads=None if is_content else content_reads,
    )
    parsed = None
    if (body := copies.journal.body(row)) is not None:
        reading = read_copy(row, body)
        row, parsed = described(row, reading), reading and reading.found
        if copies.exclusions.covers_row(row):
            row = excluded(row)
        elif parsed and not (lead.chosen or source.wants(parsed.topics)):
            row = row._replace(found="off_topic")
        elif isinstance(parsed, NoProcedure) and parsed.content_url and not is_content:
            row = row._replace(found="continued", links=[parsed.content_url])
        copies.journal.put(row)

    if old_row.found == "continued":  # A shell's content is removed when the shell no longer links to it.
        for content_url in set(old_row.links or []) - set(row.links or []):
            copies.journal.remove(copies.row("page", content_url))
    if row.found == "continued":
        for content_url in row.links or []:
            content_reads(content_url)
    elif row.found == "procedure" and row.fetched and isinstance(parsed, Procedure):
        for kind, medium in media_of(parsed):
            copies.update(copies.row(kind, medium), may_have_changed=row.fetched == copies.snapshot)
    return row


def _distrusting_unknown_charset(row: Row, copies: Copies) -> Row:
    """Clear the validators of a copy that has no stored charset and is not UTF-8.

    Version 1 stored no charset, so such a copy must be fetched in full at the next snapshot.
    """
    try:
        if row.charset is None:
            (copies.journal.body(row) or b"").decode()
    except UnicodeDecodeError:
        return row._replace(lastmod=None, etag=None, last_modified=None)
    return row
