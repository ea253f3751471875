"""wikiHow articles."""

from typing import Any

from bs4 import Tag

from stepgraph.readers.page import Page, text_of


def read(page: Page) -> dict[str, Any] | None:
    steps: list[dict[str, Any]] = []
    kind = "parts"
    for listing in page.soup.select("ol.steps_list_2"):
        section = listing.find_parent(class_="steps")
        heading = section.h3 if section else None
        name = text_of(heading.select_one(".mw-headline")) if heading else None
        # Only the heading tells alternatives from a sequence.
        if heading and text_of(heading.select_one(".altblock")).startswith("Method"):
            kind = "methods"
        items = listing.find_all("li", recursive=False)
        steps += [
            _step(item, page) | {"section": name or None} for item in items if item.select_one("div.step")
        ]
    if not steps:
        return None
    ingredients = page.texts("#ingredients li, #thingsyoullneed li")
    return {"title": text_of(page.soup.h1), "ingredients": ingredients, "sections": kind, "steps": steps}


def _step(item: Tag, page: Page) -> dict[str, Any]:
    clips = page.links(f"/video{clip['data-src']}" for clip in item.select("video.m-video[data-src]"))
    pictures = [] if clips else item.select(".mwimg img[data-src]")  # beside a clip, only its poster
    return {
        "text": text_of(item.select_one("div.step"), without="script, style, noscript, sup.reference"),
        "images": page.links(image.get("data-srclarge") or image["data-src"] for image in pictures),
        "videos": clips,
    }
