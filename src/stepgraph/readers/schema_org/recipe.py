"""A page's own Recipe or HowTo, as a procedure's fields."""

from stepgraph.readers.howto.left_out import LeftOut
from stepgraph.readers.page import Fields, Page, dig, listed, objects
from stepgraph.readers.prose import plain
from stepgraph.readers.schema_org.choice import completed, instructions_of, is_recipe, name_of, own_recipes
from stepgraph.readers.schema_org.instructions import Instructions
from stepgraph.readers.schema_org.json_ld import json_ld, types_of
from stepgraph.readers.schema_org.microdata import microdata
from stepgraph.readers.schema_org.values import Values
from stepgraph.storage.media import is_url

_MAX_TRIED = 10


def read(page: Page) -> Fields | None:
    """Return the fields of the page's own Recipe or HowTo, or None if it has none.

    Its `steps` are empty if the markup gives none.
    """
    items = json_ld(page)
    every = [*filter(is_recipe, items), *microdata(page)]
    recipes = own_recipes(every, page)
    for recipe in [recipe for recipe in recipes if instructions_of(recipe)][:_MAX_TRIED]:
        fields = _fields(completed(recipe, recipes[:_MAX_TRIED]), Values(page, items))
        if fields["steps"]:
            names = dict.fromkeys(name_of(other) for other in every[:_MAX_TRIED] if instructions_of(other))
            if others := [name for name in names if name and name != fields["title"]]:
                page.left_out.append(LeftOut("another recipe on the page", others))
            return fields
    return _fields(recipes[0], Values(page, items)) if recipes else None


def read_all(page: Page) -> list[Fields]:
    """Return the fields of each recipe in a file of JSON, which a recipe manager may fill with many."""
    values = Values(page, items := json_ld(page))
    found = [
        _fields(recipe, values) | {"url": next(filter(is_url, map(plain, listed(recipe.get("url")))), None)}
        for recipe in filter(is_recipe, items)
    ]
    if empty := [fields["title"] or "untitled" for fields in found if not fields["steps"]]:
        page.left_out.append(LeftOut("a recipe with no method", empty))
    return [fields | {"title": fields["title"] or None} for fields in found if fields["steps"]]


def listed_pages(page: Page) -> list[str]:
    """Return the URLs of the members of a page's ItemLists."""
    lists = (item for item in json_ld(page) if "itemlist" in types_of(item))
    members = (member for item in lists for member in objects(item.get("itemlistelement")))
    return page.links(m.get("url") or dig(m, "item", "url") or m.get("item") for m in members)


def _fields(recipe: Fields, values: Values) -> Fields:
    values.embeds = []
    videos, instructions = values.videos(recipe.get("video")), Instructions(values)
    steps = instructions.steps(recipe)
    values.page.left_out += instructions.left_out
    licence = recipe.get("license")
    return {
        "title": name_of(recipe),
        "licence": next(iter(values.urls(licence)), None) if "/" in str(licence) else plain(licence) or None,
        "topics": values.things(recipe.get("recipecategory")),
        "ingredients": values.things(recipe.get("recipeingredient") or recipe.get("ingredients"))
        or values.things(recipe.get("supply"))
        or values.things([step.get("ingredients") for step in objects(recipe.get("steps"))]),
        "things_needed": values.things(recipe.get("tool") or recipe.get("tools")),
        "videos": videos,
        "embeds": list(dict.fromkeys(values.embeds)),
        "sections": "parts" if any(step["section"] for step in steps) else None,
        "steps": steps,
    }
