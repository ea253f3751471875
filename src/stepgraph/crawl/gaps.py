"""Tell the user what a crawl could not get."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from stepgraph.core.console import say
from stepgraph.crawl import statuses
from stepgraph.crawl.sources import LiveSite
from stepgraph.crawl.store import TABLE, Row, read_crawl

MAX_NAMED = 3
_BAD = {"unusable_image", "unusable_video", "unreadable_file", "too_large"} | statuses.UNUSABLE


def warn_of_gaps(source: LiveSite, folder: Path) -> None:
    rows = [row for row in read_crawl(folder, bodies=False) if row.kind != "robots"]
    counts = Counter(row.status for row in rows)
    if refused := sum(counts[status] for status in statuses.REFUSED):
        say(f"warning: {source.name}: URLs refused, which is final: {refused}. {source.site.terms}")
    if unsettled := {
        status: n for status, n in counts.items() if status in statuses.UNSETTLED - {"excluded"}
    }:
        advice = "".join(f"; {text}" for status, text in statuses.ADVICE.items() if status in unsettled)
        say(f"warning: {source.name}: URLs left for a later run: {_listed(unsettled)}{advice}")
    warn_of_bad_items(source.name, rows, folder)
    pages = Counter(row.found if row.fetched else row.status for row in rows if row.kind == "page")
    if not pages["procedure"]:
        say(f"warning: {source.name}: found no procedure; its pages: {_listed(pages) or 'none'}")


def warn_of_bad_items(name: str, rows: Iterable[Row], folder: Path) -> None:
    """Print one warning for each cause, with its count and its first URLs."""
    urls = defaultdict(list)
    for row in rows:
        if row.kind in ("robots", "sitemap", "listing"):  # Discovery has already warned of these.
            continue
        if row.status in statuses.GONE and row.fetched:
            urls[f"{row.status}, kept until a later snapshot agrees"].append(row.url)
        elif row.status in _BAD:
            urls[row.status + (", with the copy from before in use" if row.fetched else "")].append(row.url)
        elif row.found == "unreadable" and row.fetched:
            urls["unreadable"].append(row.url)
    for cause, cause_urls in sorted(urls.items()):
        more = f", and the rest in {folder / TABLE}" if len(cause_urls) > MAX_NAMED else ""
        say(f"warning: {name}: {len(cause_urls)} {cause}: {', '.join(cause_urls[:MAX_NAMED])}{more}")


def _listed(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items(), key=str))
