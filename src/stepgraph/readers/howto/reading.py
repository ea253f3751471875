"""The one place where a tree of blocks becomes a how-to."""

import re
from typing import Any, NamedTuple

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.blocks.tree import COMPONENT_LEVEL, Block
from stepgraph.readers.howto.containers import opened
from stepgraph.readers.howto.cues import asks_for_work, is_detail
from stepgraph.readers.howto.draft import Draft
from stepgraph.readers.howto.headings import Part, part_named, with_headings
from stepgraph.readers.howto.ledger import Ledger
from stepgraph.readers.howto.left_out import LeftOut
from stepgraph.readers.howto.lists import lists_names, lists_work
from stepgraph.readers.howto.outline import Section, sections_of
from stepgraph.readers.howto.selection import select_steps, steps_in_notes
from stepgraph.readers.howto.things import Things
from stepgraph.readers.howto.title import find_title

_COMPONENT = re.compile(
    r"^(?:for|to) |\b(?:base|batter|crust|dough|dressing|filling|frosting|garnish|glaze|icing|marinade|pastry"
    r"|sauce|syrup|topping)\W*$",
    re.IGNORECASE,
)


class SecondHowTo(StepgraphError):
    def __init__(self, line: int) -> None:
        super().__init__(
            "a second list of ingredients; give one how-to a file, or put its components under one title"
        )
        self.line = line


class HowTo(NamedTuple):
    title: str | None
    ingredients: list[str]
    things_needed: list[str]
    steps: list[Draft]
    left_out: list[LeftOut]
    announces_steps: bool  # whether a heading such as "Method" or "Step 1" says where they are
    announces_things: bool  # whether one such as "Ingredients" does

    @property
    def step_fields(self) -> list[dict[str, Any]]:
        return [
            {
                "text": step.text,
                "section": step.heading and step.heading.text.rstrip(": "),
                "images": step.images,
            }
            for step in self.steps
        ]


def read_howto(blocks: list[Block], title: str | None = None, part: Part | None = None) -> HowTo:
    """Interpret the blocks. Each one that has text ends up in the result or in its `left_out`.

    `title` comes from a file's metadata. With `part`, the blocks are known to be only that part.
    """
    struck = [block for block in blocks if block.kind == "struck"]
    blocks = list(opened([block for block in blocks if block.kind != "struck"]))
    title_block = None if part else find_title(blocks, title)
    if title and title_block and title_block.text.casefold() != title.casefold():
        # The metadata's title wins, and this one is reported.
        blocks = [Block("aside", children=[block]) if block is title_block else block for block in blocks]
        title_block = None
    blocks = with_headings([block for block in blocks if block is not title_block])
    ledger = Ledger(blocks + struck)
    sections = sections_of(_with_recipe_md_parts(_without_details(blocks, ledger), title_block), part)
    _refuse_a_second(sections, title_block)
    things = Things(sections, ledger)
    is_bare = not (title or title_block or things.ingredients or len(sections) > 1)
    steps = select_steps(things.remaining, is_bare) or steps_in_notes(sections)
    ledger.use(
        section.headings[-1] for section in sections if section.is_named_part and section.part != "notes"
    )
    ledger.use(block for step in steps for block in (*step.parts, step.heading))
    return HowTo(
        re.sub(r"(?i)^(title|recipe): |:$", "", title_block.text) if title_block else title,
        things.ingredients,
        things.things_needed,
        steps,
        ledger.left_out(),
        any(section.announces_steps for section in sections),
        any(section.lists_things and section.blocks for section in sections),
    )


def _without_details(blocks: list[Block], ledger: Ledger) -> list[Block]:
    """Drop the lines such as "Serves 4", with any line that they wrap onto."""
    kept: list[Block] = []
    is_detail_above = False
    for above, block in zip([None, *blocks], blocks, strict=False):
        goes_on = block.kind == "line" and not block.after_gap and block.text[:1].islower()
        if goes_on and above and not (above.is_sentence or is_detail_above):
            is_detail_above = False
        else:
            is_tail = is_detail_above and goes_on and not asks_for_work(block.text)
            is_detail_above = is_tail or (block.number is None and is_detail(block.text))
        if is_detail_above:
            ledger.explain([block], "a detail about the how-to")
        else:
            kept.append(block)
    return kept


def _with_recipe_md_parts(blocks: list[Block], title: Block | None) -> list[Block]:
    """Give headings to a file in RecipeMD, where one rule starts the ingredients and the next the steps."""
    rules = [n for n, block in enumerate(blocks) if block.kind == "rule"]
    if len(rules) < 2 or not title or title.level != 1:
        return blocks
    opening, listed, rest = blocks[: rules[0]], blocks[rules[0] + 1 : rules[1]], blocks[rules[1] + 1 :]
    items = [block for block in listed if block.kind != "heading"]
    if not items or not all(block.kind == "item" for block in items) or lists_work(items):
        return blocks
    if any(b.kind == "heading" and b.level < COMPONENT_LEVEL for b in opening) or not lists_names(items):
        return blocks
    return [*opening, Block("heading", "Ingredients"), *listed, Block("heading", "Method"), *rest]


def _refuse_a_second(sections: list[Section], title: Block | None) -> None:
    """Refuse a text in which ingredients follow steps, unless a heading shows that they are a component's."""
    first: Section | None = None
    has_steps = False
    for section in sections:
        named = part_named(section.headings[-1].text) if section.is_named_part else None
        if named and named.part == "ingredients":
            first = first or section
            is_component = any(_heads_component(above, title, first) for above in section.headings[:-1])
            if has_steps and not is_component:
                raise SecondHowTo(section.headings[-1].line)
        has_steps |= bool(first) and section.announces_steps


def _heads_component(heading: Block, title: Block | None, first_list: Section) -> bool:
    """Return whether a heading is less than a title, by its words, its level, or one above the first list."""
    if _COMPONENT.search(heading.text) or heading.number is not None:
        return True
    if heading.level >= COMPONENT_LEVEL:
        return len(first_list.headings) > 1
    return not title or heading.level > title.level or len(first_list.headings) > 1
