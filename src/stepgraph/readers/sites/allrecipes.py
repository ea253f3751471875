"""AllRecipes: JSON-LD since 2020, and microdata before."""

import re
from urllib.parse import urlsplit

from stepgraph.readers.page import Page
from stepgraph.readers.site import Site

# Anything else may be a recipe or an article, and only its JSON-LD tells which.
_NOT_A_RECIPE = re.compile(r"/?$|/(account|article|author|cook|gallery|recipes|search|video)(/|$)")


class AllRecipes(Site):
    name = "allrecipes"
    home = "https://www.allrecipes.com"
    terms = (
        "AllRecipes forbids scraping, data sets and machine learning, and answers scripts with 402 or 403."
    )

    def page_url(self, url: str) -> str:
        return urlsplit(url)._replace(query="", fragment="").geturl()

    def may_be_article(self, url: str) -> bool:
        return not _NOT_A_RECIPE.match(urlsplit(url).path)

    def subcategories(self, page: Page) -> list[str]:
        return page.links(page.values("main a[class*=taxonomy-nodes], main a.carouselNav__link", "href"))


SITE = AllRecipes()
