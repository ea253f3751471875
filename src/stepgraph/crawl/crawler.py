"""Crawl one site: the pages that discovery finds, and the media that their steps name."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from stepgraph.console import progress, say
from stepgraph.crawl import statuses
from stepgraph.crawl.copies import Copies
from stepgraph.crawl.discovery import Lead, discover
from stepgraph.crawl.exclusions import Exclusions, excluded
from stepgraph.crawl.journal import open_journal
from stepgraph.crawl.manners import PoliteFetcher
from stepgraph.crawl.procedures import described, media_of, read_copy
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import Row, read_crawl
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure
from stepgraph.readers.page import NoProcedure


@contextmanager
def open_copies(
    folder: Path, settings: CrawlSettings, exclusions: Exclusions, stop: threading.Event | None
) -> Iterator[Copies]:
    with open_journal(folder) as journal:
        exclusions.apply(journal)
        fetcher = PoliteFetcher(settings, partial(journal.spend, settings.budget), stop or threading.Event())
        with fetcher.session:
            yield Copies(journal, fetcher, exclusions)
        for url, status in fetcher.robots_statuses.items():
            journal.put(Row(url, "robots", status))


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
        leads = discover(source, copies)

        def urgency(url: str) -> tuple[bool, str, str]:
            """On a small budget: first finish the pages that are held, then new ones, then the oldest."""
            row = copies.row("page", url)
            return copies.is_due(row, leads[url].lastmod), row.checked or "", url

        for url in progress(sorted(leads, key=urgency), source.name):
            if content := _visit(url, leads[url], source, copies):
                _visit(content, leads[url], source, copies)
    _warn_of_gaps(source, folder)


def _visit(url: str, lead: Lead, source: LiveSite, copies: Copies) -> str | None:
    """Update a page and its media. For an empty shell, return the address of its content."""
    copies.fetcher.pause(0)
    row = copies.row("page", url)
    row = copies.update(row._replace(site=row.site or source.site.name), source.vet_page, lead.lastmod)
    if (body := copies.journal.body(row)) is None:
        return None
    reading = read_copy(row, body)
    row, found, content = described(row, reading), reading and reading.found, None
    if copies.exclusions.covers_row(row):
        row = excluded(row)
    elif found and not (lead.chosen or source.wants(found.topics)):
        row = row._replace(found="off_topic")
    elif isinstance(found, NoProcedure) and found.kind == "empty_shell" and found.continued_at:
        row, content = row._replace(found="continued"), found.continued_at
    copies.journal.put(row)
    if isinstance(found, Procedure) and row.found == "procedure":
        for kind, medium in media_of(found):
            copies.update(copies.row(kind, medium), may_have_changed=row.fetched == copies.snapshot)
    return content


def _warn_of_gaps(source: LiveSite, folder: Path) -> None:
    counts = Counter(row.status for row in read_crawl(folder, bodies=False) if row.kind != "robots")
    if refused := sum(counts[status] for status in statuses.REFUSED):
        say(f"warning: {source.name}: {refused} requests were refused, which is final. {source.site.terms}")
    left = {status: n for status, n in sorted(counts.items()) if status in statuses.UNSETTLED - {"excluded"}}
    if left:
        causes = ", ".join(f"{n} {status}" for status, n in left.items())
        say(f"warning: {source.name}: URLs left for a later run: {causes}")
