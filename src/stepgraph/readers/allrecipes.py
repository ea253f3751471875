"""AllRecipes recipes, from the JSON-LD that the site has served since 2020."""

import html
import json
from collections.abc import Iterator
from typing import Any

from stepgraph.readers.page import Page


def read(page: Page) -> dict[str, Any] | None:
    # Many sites have a schema.org Recipe, but the filter's rules for AllRecipes are not meant for them.
    recipe = next(_recipes(page), None)
    if recipe is None or "allrecipes" not in f"{page.url} {recipe.get('publisher')}".lower():
        return None
    if not (steps := list(_steps(recipe.get("recipeInstructions"), page))):
        return None
    videos = page.links(_urls(recipe.get("video"), "contentUrl"))
    return {
        "title": _text(recipe.get("name")),
        "ingredients": [_text(item) for item in _listed(recipe.get("recipeIngredient"))],
        "videos": [url for url in videos if url.partition("?")[0].endswith(".mp4")],  # not a player's page
        "steps": steps,
    }


def _recipes(page: Page) -> Iterator[dict[str, Any]]:
    for script in page.soup.select('script[type="application/ld+json"]'):
        content = script.get_text().strip().removeprefix("<![CDATA[").removesuffix("]]>").rstrip("; \n")
        try:
            items = _listed(json.loads(content, strict=False))
        except (ValueError, RecursionError):
            continue
        yield from (
            item for item in items if isinstance(item, dict) and "Recipe" in _listed(item.get("@type"))
        )


def _steps(instructions: Any, page: Page, section: str | None = None) -> Iterator[dict[str, Any]]:
    for item in _listed(instructions):
        if not isinstance(item, dict):
            yield {"text": _text(item), "section": section}
        elif "itemListElement" in item:
            yield from _steps(item["itemListElement"], page, _text(item.get("name")) or None)
        else:
            images = page.links(_urls(item.get("image"), "url"))
            yield {"text": _text(item.get("text")), "section": section, "images": images}


def _listed(value: Any) -> list[Any]:
    """In JSON-LD, any value may be one item or a list of them."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _urls(value: Any, key: str) -> list[Any]:
    return [item.get(key) if isinstance(item, dict) else item for item in _listed(value)]


def _text(value: Any) -> str:
    return " ".join(html.unescape(str(value or "")).split())
