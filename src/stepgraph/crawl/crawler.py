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
        """On a small budget: first finish the pages that are stored, then new ones, then the oldest."""
        row = copies.row("page", url)
        return is_due(row, copies.fetcher.crawl, leads[url].lastmod), row.checked or "", url

    for url in progress(sorted(leads, key=urgency), source.name):
        _visit(url, leads[url], source, copies)


def _visit(url: str, lead: Lead, source: LiveSite, copies: Copies, is_content: bool = False) -> Row:
    """Update a page and what it names: its media or, for an empty shell, its content."""

    @cache
    def content_reads(content: str) -> bool:
        filled = _visit(content, lead._replace(sitemap=None), source, copies, is_content=True)
        return filled.found in ("procedure", "off_topic")

    copies.fetcher.pause(0)
    before = _distrusting_unknown_charset(copies.row("page", url), copies)
    row = copies.update(
        before._replace(site=before.site or source.site.name, sitemap=lead.sitemap),
        source.vet_page,
        lead.lastmod,
        content_reads=None if is_content else content_reads,
    )
    found = None
    if (body := copies.journal.body(row)) is not None:
        reading = read_copy(row, body)
        row, found = described(row, reading), reading and reading.found
        if copies.exclusions.covers_row(row):
            row = excluded(row)
        elif found and not (lead.chosen or source.wants(found.topics)):
            row = row._replace(found="off_topic")
        elif isinstance(found, NoProcedure) and found.content_url and not is_content:
            row = row._replace(found="continued", links=[found.content_url])
        copies.journal.put(row)

    if before.found == "continued":  # its content goes when the shell does
        for content in set(before.links or []) - set(row.links or []):
            copies.journal.remove(copies.row("page", content))
    if row.found == "continued":
        for content in row.links or []:
            content_reads(content)
    elif row.found == "procedure" and row.fetched and isinstance(found, Procedure):
        for kind, medium in media_of(found):
            copies.update(copies.row(kind, medium), may_have_changed=row.fetched == copies.snapshot)
    return row


def _distrusting_unknown_charset(row: Row, copies: Copies) -> Row:
    """Version 1 stored no charset, so such a copy that is not UTF-8 is fetched whole at the next snapshot."""
    try:
        if row.charset is None:
            (copies.journal.body(row) or b"").decode()
    except UnicodeDecodeError:
        return row._replace(lastmod=None, etag=None, last_modified=None)
    return row
