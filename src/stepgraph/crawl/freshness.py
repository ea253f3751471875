"""When a URL is requested again, and with which validators."""

import re
from datetime import date, timedelta

from stepgraph.crawl import statuses
from stepgraph.crawl.fetch import HeadersByUrl
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.crawl.store import Row

# An error or maintenance page may be mistaken for any of these.
_DOUBTFUL = {
    "unreadable",
    "unrecognised",
    "api_error",
    "missing_page",
    "login_wall",
    "empty_shell",
    "listing",
}
_W3C_DATE = re.compile(r"(\d{4}(?:-\d\d){0,2})(?:[T ](\d\d:[\d:.]+).*|Z|[+-]\d\d:\d\d)?")


def is_due(row: Row, crawl: CrawlSettings, lastmod: str | None = None, may_have_changed: bool = True) -> bool:
    if row.status in statuses.UNSETTLED or row.status in statuses.UNUSABLE:
        return True
    if row.status in statuses.REFUSED and crawl.ask_again:
        return True
    if row.status == "unlisted" or (row.status in statuses.GONE and row.fetched):
        return True
    if row.checked == crawl.snapshot.isoformat():
        return False
    if row.status in statuses.REFUSED:
        return row.kind in ("sitemap", "listing")
    if row.status != "ok" or row.found in _DOUBTFUL:
        return True
    if not lastmod:
        return may_have_changed
    return lastmod != row.lastmod or not row.checked or _may_hide_an_edit(lastmod, row.checked)


def _may_hide_an_edit(lastmod: str, checked: str) -> bool:
    """Return whether the page may have changed since `checked` without a change to its `lastmod`.

    A date with no time of day stays the same until that day is over in every time zone.
    """
    if not (match := _W3C_DATE.fullmatch(lastmod)):
        return True
    day, time = match[1], match[2] or ""
    if time.strip("0:."):  # Sites pad a bare date with midnight, so only another time counts.
        return False
    return day >= (date.fromisoformat(checked) - timedelta(days=1)).isoformat()[: len(day)]


def validators(row: Row) -> HeadersByUrl:
    """Return the headers for a conditional request, keyed by the address that gave the copy.

    Another address could answer 304 for different content.
    """
    # An error page's date can be later than that of the page that it stood in for.
    modified = None if row.found in _DOUBTFUL else row.last_modified
    stored = {"If-None-Match": row.etag, "If-Modified-Since": modified}
    headers = {name: value.strip() for name, value in stored.items() if value and value.isprintable()}
    return {row.address: headers} if row.address and headers else {}
