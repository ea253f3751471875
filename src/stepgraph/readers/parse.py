"""Choose a page's reader by its markup."""

import warnings

from bs4 import BeautifulSoup, UnusualUsageWarning

from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure
from stepgraph.readers import allrecipes, instructables, wikihow
from stepgraph.readers.page import Page, document_id, text_of
from stepgraph.validation import validate

MAX_PAGE_BYTES = 10_000_000

# A reader returns the fields of the record that it finds, or None for a page that is not its own.
READERS = {"instructables": instructables.read, "wikihow": wikihow.read, "allrecipes": allrecipes.read}

warnings.filterwarnings("ignore", category=UnusualUsageWarning)  # a reply that is not HTML has no steps


def parse_page(content: bytes, name: str, url: str | None = None) -> Procedure:
    """The page's procedure, with its steps as the page has them. `name` is for messages."""
    if len(content) > MAX_PAGE_BYTES:
        raise StepgraphError(f"{name}: the page is over {MAX_PAGE_BYTES:,} bytes")
    soup = BeautifulSoup(content, "lxml")
    url = url or _first_link(Page(soup, ""), "canonical")
    page = Page(soup, url or "")
    for site, read in READERS.items():
        if fields := read(page):
            fields["title"] = fields["title"] or text_of(soup.title) or None
            source = {"id": document_id(url) if url else name, "url": url, "site": site}
            return validate(Procedure, source | {"licence": _first_link(page, "license")} | fields, name)
    raise StepgraphError(f"{name}: found no steps in the markup of {', '.join(READERS)}")


def _first_link(page: Page, relation: str) -> str | None:
    return next(iter(page.links(tag.get("href") for tag in page.soup.select(f"[rel~={relation}]"))), None)
