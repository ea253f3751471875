"""Steps that stand under numbered headings, such as "Step 2: Sand"."""

from stepgraph.readers.blocks.tree import LABEL_LEVEL, PART_LEVEL, Block
from stepgraph.readers.howto.cues import asks_for_work
from stepgraph.readers.howto.headings import part_named


def with_titled_steps(blocks: list[Block]) -> list[Block]:
    """Move what stands under each numbered heading into an item, whose first child is that heading.

    Where most such headings have numbered steps under them, they are sections and stay headings.
    """
    titles = [n for n, block in enumerate(blocks) if block.kind == "heading" and block.number is not None]
    bodies = {
        n: _body(blocks, n, following) for n, following in zip(titles, [*titles[1:], None], strict=False)
    }
    bodies = {n: body for n, body in bodies.items() if body is not None}
    listing = {n for n, body in bodies.items() if body and _lists_steps(body)}
    result: list[Block] = []
    position = 0
    while position < len(blocks):
        block, body = blocks[position], bodies.get(position)
        if body is None or (position in listing and 2 * len(listing) > len(bodies)):
            body = []
        else:
            block = Block(
                "item", line=block.line, level=block.level, number=block.number, children=[block, *body]
            )
        result.append(block)
        position += 1 + len(body)
    return result


def _body(blocks: list[Block], start: int, next_title: int | None) -> list[Block] | None:
    """Return the blocks under a numbered heading, or None if it heads more than one step."""
    title, body = blocks[start], list[Block]()
    is_followed = next_title is not None and blocks[next_title].number == (title.number or 0) + 1
    for position in range(start + 1, len(blocks) if next_title is None else next_title):
        block = blocks[position]
        named = part_named(block.text) if block.kind == "heading" else None
        # Between two steps, a heading with text of its own is at their level only by a slip.
        is_slip = is_followed and block.level == title.level and not named and position + 1 != next_title
        if _ends_step(block, title, is_last=next_title is None) and not is_slip:
            return body
        if (
            named
            and named.is_general
            and named.part in ("ingredients", "steps")
            and block.level <= PART_LEVEL
        ):
            return None
        body.append(block)
    return (
        None
        if next_title is not None and blocks[next_title].level > title.level and not is_followed
        else body
    )


def _ends_step(block: Block, title: Block, is_last: bool) -> bool:
    if block.kind != "heading":
        # A bold title may be only one of a list's items, whose next is not bold.
        return (
            title.level == LABEL_LEVEL and block.is_numbered and block.number == (title.number or 0) + 1 > 2
        )
    if block.level == LABEL_LEVEL:
        return False
    named = part_named(block.text)
    return block.level <= title.level or bool(
        is_last and named and named.part == "notes" and named.is_general
    )


def _lists_steps(body: list[Block]) -> bool:
    count = sum(block.is_numbered and asks_for_work(block.whole_text) for block in body)
    return count > 1 or count == len(body)
