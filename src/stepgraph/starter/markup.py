"""Write a procedure in the markup of one of the three sites."""

from html import escape
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from stepgraph.core.procedure import Procedure, Step

_templates = Environment(
    loader=PackageLoader("stepgraph.starter"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

Sections = list[tuple[str | None, list[Step]]]


def page_html(page: Procedure) -> str:
    sections = [(name, list(steps)) for name, steps in groupby(page.steps, lambda step: step.section)]
    template = _templates.get_template(f"{page.site}.html")
    return template.render(page=page, sections=sections, recipe=_json_ld(page, sections))


def sitemap_xml(urls: list[str]) -> str:
    return _templates.get_template("sitemap.xml").render(urls=urls)


def _as_html(text: str) -> str:
    """Escape text that holds "<" as HTML, because readers take tags in JSON-LD for markup."""
    return f"<p>{escape(text)}</p>" if "<" in text else text


def _json_ld(page: Procedure, sections: Sections) -> dict[str, Any]:
    instructions: list[dict[str, Any]] = []
    for name, steps in sections:
        items = [
            {
                "@type": "HowToStep",
                "text": _as_html(s.text),
                "image": [{"@type": "ImageObject", "url": i} for i in s.images],
            }
            for s in steps
        ]
        instructions += (
            [{"@type": "HowToSection", "name": _as_html(name), "itemListElement": items}] if name else items
        )
    return {
        "@context": "https://schema.org",
        "@type": ["Recipe"],
        "name": _as_html(page.title or ""),
        "recipeIngredient": list(map(_as_html, page.ingredients)),
        "recipeInstructions": instructions,
        "video": [{"@type": "VideoObject", "contentUrl": video} for video in page.videos],
    }
