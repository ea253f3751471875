"""Instructables projects, in the HTML that the site served until 2025."""

import re
from typing import Any

from stepgraph.readers.page import Page, text_of


def read(page: Page) -> dict[str, Any] | None:
    steps = []
    # The introduction and the supplies are `section.step` too, but have no number.
    for section in page.soup.find_all("section", class_="step", id=re.compile(r"^step\d+$")):
        heading = re.sub(r"^Step \d+:?\s*", "", text_of(section.select_one(".step-title")))
        images = [image.get("src") for image in section.select("noscript img")]
        images += [image.get("data-src") for image in section.select(".step-body img")]
        text = text_of(section.select_one(".step-body"))
        steps.append({"text": text, "section": heading or None, "images": page.links(images)})
    if not steps:
        return None
    return {"title": text_of(page.soup.h1), "ingredients": page.texts("#stepsupplies li"), "steps": steps}
