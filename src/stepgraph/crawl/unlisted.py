"""The stored pages that discovery no longer finds."""

from stepgraph.crawl import statuses
from stepgraph.crawl.copies import Copies
from stepgraph.crawl.discovery import Discovery, Lead
from stepgraph.crawl.store import Row


def settle_unlisted(discovery: Discovery, copies: Copies) -> dict[str, Lead]:
    """Mark pages that a complete sitemap has dropped as missing, and return the other unlisted ones in use.

    For those, the cause may be a failed listing or a change of settings, so only the page itself can tell.
    """
    rows = {row.url: row for row in copies.journal.rows("page")}
    contents = {url for row in rows.values() for url in _content_of(row)}
    listed = (row for row in rows.values() if row.url in discovery.leads)
    documents = {row.document for row in listed if row.fetched and row.found == "procedure"}
    to_recheck = {}
    for row in rows.values():
        if row.url in discovery.leads or row.url in contents or row.status == "excluded":
            continue
        parts = [row, *(rows[url] for url in _content_of(row) if url in rows)]
        if row.sitemap in discovery.whole_sitemaps:
            status = row.status if row.status in statuses.REFUSED else "unlisted"
            if not (missing := copies.missing(row._replace(status=status))).fetched:
                for content in parts[1:]:
                    copies.journal.remove(content)
            copies.journal.put(missing)
        elif row.found == "procedure" and row.document in documents:
            copies.journal.remove(row)  # The same page is now stored under another spelling of its URL.
        elif any(part.fetched and part.found == "procedure" for part in parts):
            to_recheck[row.url] = Lead(chosen=True, sitemap=row.sitemap)
    return to_recheck


def _content_of(row: Row) -> list[str]:
    return (row.links or []) if row.found == "continued" else []
