"""The gate: a run replaces the last good one only if its scores and each site's yield have held up."""

from collections.abc import Iterator
from typing import NamedTuple

from scipy.special import bdtr

from stepgraph.evaluation.paired import pair
from stepgraph.project.gate.settings import RefreshSettings
from stepgraph.project.runs.stored import StoredRun
from stepgraph.tasks.registry import TASKS

BY_CHANCE = 0.01  # the accepted probability that a sound site's few new pages look like a change of layout
ROUNDING = 1e-9


class Check(NamedTuple):
    name: str
    before: float
    now: float
    passed: bool

    def __str__(self) -> str:
        return f"{self.name} fell from {round(self.before, 1):g} to {round(self.now, 1):g}"


def checks(last: StoredRun, run: StoredRun, settings: RefreshSettings) -> list[Check]:
    kept_share = 1 - settings.max_yield_fall / 100
    return [
        *_scores(last, run, settings.max_f1_fall),
        *_totals(last, run, kept_share),
        *_new_pages(last, run, kept_share),
        *_discovery(last, run),
    ]


def _scores(last: StoredRun, run: StoredRun, max_fall: float) -> Iterator[Check]:
    """Check the F1 of the method that each run predicts with, on the validation documents that both hold."""
    for task in TASKS:
        method = run.chosen(task.name) or ""
        old = last.counts(task.name, "validation").get(last.chosen(task.name) or method, {})
        new = run.counts(task.name, "validation").get(method, {})
        for measure in task.deciding:
            if paired := pair(old, new, measure):
                before, now = paired.scores
                name = f"{measure} F1 on {len(paired.ids)} validation documents"
                yield Check(name, before, now, before - now < max_fall - ROUNDING)


def _totals(last: StoredRun, run: StoredRun, kept_share: float) -> Iterator[Check]:
    """Check each source's number of procedures, before and after the filter.

    After the filter alone, a limit on documents could hide a fall.
    """
    for stage, key, what in [
        ("parse", "procedures", "procedures read"),
        ("filter", "kept", "procedures kept"),
    ]:
        counts = run.metrics(stage).get(key, {})
        for source, before in last.metrics(stage).get(key, {}).items():
            now = counts.get(source, 0)
            yield Check(f"{source}: {what}", before, now, now > before * kept_share + ROUNDING)


def _new_pages(last: StoredRun, run: StoredRun, kept_share: float) -> Iterator[Check]:
    """Check the share of each source's new or changed pages that hold a procedure.

    Unchanged pages are not fetched again, so a new layout shows at first only in the few that are.
    """
    earlier = last.metrics("crawl")
    for source, counts in run.metrics("crawl").items():
        old, new = earlier.get(source, {}).get("read"), counts.get("read_now")
        if old and new:
            before, with_procedure, pages = (
                old.get("procedure", 0) / sum(old.values()),
                new.get("procedure", 0),
                sum(new.values()),
            )
            passed = not before or bdtr(with_procedure, pages, max(before * kept_share, 0)) > BY_CHANCE
            name = f"{source}: per cent of pages with a procedure, among the {pages} new or changed"
            yield Check(name, 100 * before, 100 * with_procedure / pages, bool(passed))


def _discovery(last: StoredRun, run: StoredRun) -> Iterator[Check]:
    """Check that each source still has a sitemap or a listing that answers.

    A site whose sitemaps have moved keeps its old pages, and never gets a new one.
    """
    crawl = run.metrics("crawl")
    for source, counts in last.metrics("crawl").items():
        before, now = (
            sum(source_counts.get(kind, {}).get("ok", 0) for kind in ("sitemap", "listing"))
            for source_counts in (counts, crawl.get(source, {}))
        )
        if before:
            yield Check(f"{source}: sitemaps and listings that answer", before, now, now > 0)
