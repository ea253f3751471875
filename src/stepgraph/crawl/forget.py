"""Delete excluded pages from a raw crawl."""

from pathlib import Path

from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.journal import JOURNAL, open_journal
from stepgraph.crawl.store import TABLE, read_crawl


def purge(folder: Path, exclusions: Exclusions) -> int:
    """Delete excluded copies from one source's raw crawl, without a request, and return their number."""
    finished = read_crawl(folder, bodies=False) if (folder / TABLE).exists() else ()
    if not (
        (folder / JOURNAL).exists() or any(row.fetched and exclusions.covers_row(row) for row in finished)
    ):
        return 0
    with open_journal(folder) as journal:
        return exclusions.apply(journal)
