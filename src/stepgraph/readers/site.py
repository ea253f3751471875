"""What stepgraph knows about a site. Each file in `sites/` has a subclass; this class reads any other."""

import re
from urllib.parse import parse_qsl, unquote, urlencode, urljoin, urlsplit

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.markup import text_of
from stepgraph.readers.page import Fields, NoProcedure, Page
from stepgraph.readers.schema_org import recipe
from stepgraph.readers.schema_org.json_ld import has_damaged_recipe, json_ld, types_of
from stepgraph.readers.unmarked import read_unmarked

_MISSING = re.compile(r"\b404\b|not found|no longer available|does(n.t| not) exist", re.IGNORECASE)
_LOGIN = re.compile(r"\b(log|sign)[ -]?(in|on|up)\b|members only|subscribe to", re.IGNORECASE)
_TRACKING = re.compile(r"utm_|(fbclid|gclid)(=|$)")


def host_of(url: str) -> str:
    return urlsplit(url).netloc.lower().removeprefix("www.")


class Site:
    name = "other"
    home = ""
    sitemap = "/sitemap.xml"
    terms = "Read its terms of use on crawling and machine learning."

    def owns(self, url: str) -> bool:
        return self.name in host_of(url).split(".")

    def recognises(self, page: Page) -> bool:
        """Return whether the markup is this site's, wherever it was served from."""
        return self.name in page.site_name

    def page_url(self, url: str) -> str:
        """Return the canonical URL of the page at `url`. It will be requested, so its encoding is kept."""
        parts = urlsplit(url)
        query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.match(pair))
        return parts._replace(query=query, fragment="").geturl()

    def document_id(self, url: str) -> str:
        """Return the page's id, which is the same however its query is encoded.

        Labels and splits depend on it, so it must not change.
        """
        parts = urlsplit(self.page_url(url))
        query = urlencode(parse_qsl(parts.query, True, errors="surrogateescape"), errors="surrogateescape")
        return host_of(url) + unquote(parts.path).rstrip("/") + (f"?{query}" if query else "")

    def may_be_article(self, url: str) -> bool:
        """Return False for a URL that is known to hold no procedure, which saves a request."""
        return True

    def category_url(self, home: str, category: str) -> str:
        return urljoin(home, category)

    def subcategories(self, page: Page) -> list[str]:
        return []

    def read(self, page: Page) -> Fields | NoProcedure:
        marked = recipe.read(page) or {}
        if marked.get("steps"):
            return marked
        nothing = self.without_steps(page)
        may_have_steps = nothing.kind not in ("missing_page", "login_wall") and self.may_be_article(page.url)
        if may_have_steps and (unmarked := read_unmarked(page)):
            page.is_unmarked = True
            return unmarked | {key: value for key, value in marked.items() if value}
        if has_damaged_recipe(page):
            raise StepgraphError("its recipe's JSON-LD is damaged or cut short")
        return nothing

    def without_steps(self, page: Page) -> NoProcedure:
        """Classify a page that has no steps."""
        if "error" in page.data:
            return NoProcedure("api_error")
        kinds = {kind for item in json_ld(page) for kind in types_of(item)}
        members = recipe.listed_pages(page)
        if kinds & {"recipe", "howto"} and not members:
            return NoProcedure("article_without_steps")
        heading = f"{text_of(page.soup.title)} {text_of(page.soup.h1)}"
        if _MISSING.search(heading):
            return NoProcedure("missing_page")
        main = page.soup.main or page.soup
        links = page.links(link["href"] for link in main.select("a[href]:not(nav a, footer a)"))
        # Many ordinary pages carry a hidden log-in form, and they have more links than a wall.
        if _LOGIN.search(heading) or (main.select_one("input[type=password]") and len(links) < 10):
            return NoProcedure("login_wall")
        links = [url for url in members + links if host_of(url) == host_of(page.url)]
        next_page = self._next_page(page, links)
        articles = [url for url in dict.fromkeys(links) if self.may_be_article(url) and url != next_page]
        if (
            members
            or "collectionpage" in kinds
            or (articles and not any("article" in kind for kind in kinds))
        ):
            is_declared = bool(members) or "collectionpage" in kinds
            is_prose = not is_declared and 4 * sum(len(text_of(a)) for a in main("a", limit=1000)) < len(
                text_of(main)
            )
            return NoProcedure(
                "listing", articles, self.subcategories(page), next_page, is_mostly_prose=is_prose
            )
        if page.soup.body and not text_of(page.soup.body):
            return NoProcedure("empty_shell")
        return NoProcedure(
            "article_without_steps" if any("article" in kind for kind in kinds) else "unrecognised"
        )

    def _next_page(self, page: Page, links: list[str]) -> str | None:
        def position(url: str) -> int:
            number = re.search(r"[?&](?:page|pg|offset)=(\d{1,9})", url)
            return int(number[1]) if number else 0

        base_url = page.url.partition("?")[0]
        later_pages = [
            url for url in links if url.partition("?")[0] == base_url and position(url) > position(page.url)
        ]
        return page.link(*page.values("[rel~=next]", "href"), *sorted(later_pages, key=position))
