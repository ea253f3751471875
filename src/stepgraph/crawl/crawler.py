"""Crawl one site: the pages that discovery finds, and the media that their steps name."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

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
            _visit(url, leads[url], source, copies)
    _warn_of_gaps(source, folder)


def _visit(url: str, lead: Lead, source: LiveSite, copies: Copies, is_content: bool = False) -> None:
    """Update a page and what it names: its media or, for an empty shell, its content."""
    copies.fetcher.pause(0)
    before = copies.row("page", url)
    row = copies.update(before._replace(site=before.site or source.site.name), source.vet_page, lead.lastmod)
    found = None
    if (body := copies.journal.body(row)) is not None:
        reading = read_copy(row, body)
        row, found = described(row, reading), reading and reading.found
        if copies.exclusions.covers_row(row):
            row = excluded(row)
        elif found and not (lead.chosen or source.wants(found.topics)):
            row = row._replace(found="off_topic")
        elif (
            isinstance(found, NoProcedure)
            and found.kind == "empty_shell"
            and found.continued_at
            and not is_content
        ):
            row = row._replace(found="continued", links=[found.continued_at])
        copies.journal.put(row)

    if before.found == "continued":  # its content goes when the shell does
        for content in set(before.links or []) - set(row.links or []):
            copies.journal.remove(copies.row("page", content))
    if row.found == "continued":
        for content in row.links or []:
            _visit(content, lead, source, copies, is_content=True)
    elif row.found == "procedure" and row.fetched and isinstance(found, Procedure):
        for kind, medium in media_of(found):
            copies.update(copies.row(kind, medium), may_have_changed=row.fetched == copies.snapshot)


def _warn_of_gaps(source: LiveSite, folder: Path) -> None:
    rows = [row for row in read_crawl(folder, bodies=False) if row.kind != "robots"]
    counts = Counter(row.status for row in rows)
    if refused := sum(counts[status] for status in statuses.REFUSED):
        say(f"warning: {source.name}: URLs refused, which is final: {refused}. {source.site.terms}")
    if left := {status: n for status, n in counts.items() if status in statuses.UNSETTLED - {"excluded"}}:
        say(f"warning: {source.name}: URLs left for a later run: {_listed(left)}")
    pages = Counter(row.found if row.fetched else row.status for row in rows if row.kind == "page")
    if not pages["procedure"]:
        say(f"warning: {source.name}: found no procedure; its pages: {_listed(pages) or 'none'}")


def _listed(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items(), key=str))
