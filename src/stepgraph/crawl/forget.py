"""Answer a take-down request."""

from collections import Counter
from pathlib import Path

from stepgraph.crawl.exclusions import Exclusions, add_exclusion
from stepgraph.crawl.journal import JOURNAL, open_journal
from stepgraph.crawl.store import TABLE, read_crawl


def purge(folder: Path, exclusions: Exclusions) -> int:
    """Delete from one source's raw crawl, without a request. Returns the number of copies deleted."""
    finished = read_crawl(folder, bodies=False) if (folder / TABLE).exists() else ()
    if not (
        (folder / JOURNAL).exists() or any(row.fetched and exclusions.covers_row(row) for row in finished)
    ):
        return 0
    with open_journal(folder) as journal:
        return exclusions.apply(journal)


def forget_url(url: str, listing: Path, data: Path) -> Counter[str]:
    """Exclude a URL, and purge every raw crawl. Returns the number of copies deleted, by data set."""
    exclusions, removed = add_exclusion(url, listing), Counter[str]()
    for folder in sorted(data.glob("*/crawl/*/*/")):
        removed[folder.relative_to(data).parts[0]] += purge(folder, exclusions)
    return +removed
