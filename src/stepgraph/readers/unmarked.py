"""A page with no structured data, read as a reader would: by its headings and lists."""

import re
from itertools import pairwise

from bs4 import Tag

from stepgraph.readers.blocks.html import blocks_of
from stepgraph.readers.blocks.markdown import text_blocks
from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.cues import opens_with_work
from stepgraph.readers.howto.reading import HowTo, SecondHowTo, read_howto
from stepgraph.readers.page import Fields, Page

_MAX_TYPED_CHARACTERS = 200_000
_FURNITURE = "head, nav, footer, dialog, [role~=navigation], [role~=dialog], [role~=complementary]"
_FURNITURE_NAME = re.compile(
    r"(?:^|[_-])(?:comments?|commentlist|sidebar|related|share|sharing|social|breadcrumbs?|newsletter|cookies?"
    r"|advert\w*|ads?|footer|menu|nav|editsection)(?:$|[_-])",
    re.IGNORECASE,
)


def read_unmarked(page: Page) -> Fields | None:
    """Return the fields of the how-to in a page's main content, or None unless there plainly is one."""
    content = _main_content(page)
    blocks = blocks_of(content, _furniture(content))
    start = next((n for n, block in enumerate(blocks) if block.kind == "heading" and block.level == 1), 0)
    howto = _plain_howto(blocks[start:])
    if not howto and content.pre and len(typed := content.pre.get_text()) <= _MAX_TYPED_CHARACTERS:
        howto = _plain_howto(text_blocks(typed, is_markdown=False))
    if not howto:
        return None
    page.left_out += howto.left_out
    steps = [step | {"images": page.links(step["images"])} for step in howto.step_fields]
    return {
        "title": howto.title,
        "ingredients": howto.ingredients,
        "things_needed": howto.things_needed,
        "sections": "parts" if any(step["section"] for step in steps) else None,
        "steps": steps,
    }


def _plain_howto(blocks: list[Block]) -> HowTo | None:
    try:
        howto = read_howto(_shown_once(blocks))
    except SecondHowTo:
        return None  # It is a collection.
    return howto if _is_plain(howto) else None


def _shown_once(blocks: list[Block]) -> list[Block]:
    """Drop each section that repeats an earlier one, as on a page laid out for two sizes of screen."""
    starts = [0, *(n for n, block in enumerate(blocks) if n and block.kind == "heading"), len(blocks)]
    sections: dict[object, list[Block]] = {}
    for start, end in pairwise(starts):
        section = blocks[start:end]
        sections.setdefault(tuple(b.whole_text for b in section) if len(section) > 2 else start, section)
    return [block for section in sections.values() for block in section]


def _main_content(page: Page) -> Tag:
    content = page.soup.main or page.soup.find(role="main") or page.soup.body or page.soup
    headline = content.h1
    return (headline and headline.find_parent("article")) or content


def _furniture(content: Tag) -> set[int]:
    """Return the ids of the menus, comments and the like, but of nothing that holds the headline."""
    around_headline = {id(tag) for tag in content.h1.parents} if content.h1 else set()
    named = (
        tag
        for tag in content.find_all(True)
        if any(
            _FURNITURE_NAME.search(str(name)) for name in (tag.get("id"), *tag.get_attribute_list("class"))
        )
    )
    return {id(tag) for tag in (*named, *content.select(_FURNITURE))} - around_headline


def _is_plain(howto: HowTo) -> bool:
    """Return whether the steps are announced or listed as such. Any article has paragraphs that might be."""
    steps = howto.steps
    work = sum(
        opens_with_work(step.text) or opens_with_work(step.heading.text if step.heading else "")
        for step in steps
    )
    if howto.announces_steps and howto.announces_things:
        return bool(steps)
    is_laid_out = (
        howto.announces_steps or howto.announces_things or all(step.first.is_numbered for step in steps)
    )
    return is_laid_out and work > 1 and 2 * work >= len(steps)
