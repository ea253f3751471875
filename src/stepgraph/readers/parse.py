"""Choose a page's reader, and check what it finds."""

from collections.abc import Sequence
from typing import NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.core.validation import validate
from stepgraph.readers.howto.left_out import LeftOut, warn
from stepgraph.readers.markup import text_of
from stepgraph.readers.page import Kind, NoProcedure, Page
from stepgraph.readers.schema_org.recipe import read_all
from stepgraph.readers.site import Site
from stepgraph.readers.sites import OTHER, SITES, site_of

MAX_PAGE_BYTES = 10_000_000

CAUSES: dict[Kind, str] = {
    "listing": "a listing of other pages",
    "collection": "a collection of other projects",
    "empty_shell": "an empty shell, which a browser fills in",
    "intro_only": "an introduction only",
    "article_without_steps": "an article without steps",
    "missing_page": "a missing article",
    "login_wall": "a login wall",
    "api_error": "an API's error reply",
    "unrecognised": "neither a known site's page, nor a schema.org Recipe or HowTo, nor laid out as steps",
}


class Reading(NamedTuple):
    site: Site
    url: str | None  # the caller's URL, or else the one that the page states
    found: Procedure | NoProcedure
    left_out: Sequence[LeftOut] = ()
    is_unmarked: bool = False  # whether only the page's layout showed the steps
    others: Sequence[Procedure] = ()  # the later recipes, in a recipe manager's export


def read_page(
    content: bytes,
    name: str,
    url: str | None = None,
    site: Site = OTHER,
    saved_at: str = "",
    charset: str | None = None,
) -> Reading:
    """Read a page, and return its site, its URL and its procedure or the reason that it has none.

    `name` is used in messages, and is the id of a page with no address.

    `site` reads markup that no site recognises. Without an address, links are relative to `saved_at`.
    """
    try:
        return _read(Page(content, url or "", charset), name, site, saved_at)
    except StepgraphError as error:
        raise StepgraphError(f"{name}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # No reader foresees all markup, and one odd page would otherwise stop a crawl at every resume.
        raise StepgraphError(f"{name}: its markup is not what the reader expects ({error!r})") from error


def procedures_of(reading: Reading, name: str) -> list[Procedure]:
    """Return a page's procedure, or an export's several, and warn of the text that was left out."""
    if isinstance(result := reading.found, NoProcedure):
        hint = f"; its content is at {result.content_url}" if result.content_url else ""
        cause = CAUSES["unrecognised" if result.is_mostly_prose else result.kind]
        raise StepgraphError(f"{name}: no steps: it is {cause}{hint}")
    warn(name, reading.left_out)
    return [result, *reading.others]


def _read(page: Page, name: str, site: Site, saved_at: str) -> Reading:
    if len(page.content) > MAX_PAGE_BYTES:
        raise StepgraphError(f"the page is over {MAX_PAGE_BYTES:,} bytes")
    if not page.content.strip():
        raise StepgraphError("the page is empty")
    stated_urls = page.values("link[rel~=canonical]", "href") + page.values('meta[property="og:url"]')
    url = page.url or page.link(*stated_urls)
    fallback_site = site_of(url or "") if site is OTHER else site
    site = next((candidate for candidate in SITES.values() if candidate.recognises(page)), fallback_site)
    page.url = url or (saved_at if saved_at and not page.json else site.home)

    if page.json and site is OTHER and (exported := _exported(page, name)):
        return Reading(site, url, exported[0], page.left_out, others=exported[1:])
    fields = site.read(page)
    if isinstance(fields, NoProcedure):
        return Reading(site, url, fields)
    url = url or fields.get("url")
    fields |= {
        "id": site.document_id(url) if url else name,
        "url": url,
        "site": site.name,
        "title": fields["title"] or text_of(page.soup.h1) or text_of(page.soup.title) or None,
        "licence": fields.get("licence") or page.link(*page.values("[rel~=license]", "href")),
    }
    return Reading(site, url, validate(Procedure, fields, ""), page.left_out, page.is_unmarked)


def _exported(page: Page, name: str) -> list[Procedure]:
    """Return the recipes of a file of JSON. They are the user's own copies, so the file gives their ids."""
    return [
        validate(
            Procedure, fields | {"id": name if number == 1 else f"{name}#{number}", "site": OTHER.name}, ""
        )
        for number, fields in enumerate(read_all(page), 1)
    ]
