"""Telling a list of things from a list of steps."""

from collections.abc import Iterator

from stepgraph.readers.blocks.tree import Block, ends_sentence, flatten, joined_text
from stepgraph.readers.howto.cues import asks_for_work, has_amount, is_remark, opens_with_work


def runs(blocks: list[Block]) -> Iterator[list[Block]]:
    """Yield each list, table and paragraph, as its blocks."""
    run: list[Block] = []
    for block, below in zip(blocks, [*blocks[1:], None], strict=False):
        if run and _breaks(run, block, below):
            yield run
            run = []
        run.append(block)
    if run:
        yield run


def _breaks(run: list[Block], block: Block, below: Block | None) -> bool:
    above = run[-1]
    if (above.kind, above.is_numbered, above.is_photo) != (block.kind, block.is_numbered, block.is_photo):
        return True
    if block.is_numbered and block.number == 1 != above.number:
        return True
    if block.kind == "row":
        return block.is_header
    # The check is repeated as a list grows, so its cost is capped.
    if _reads_as_step(block) and not above.is_sentence and has_amounts(run[-50:]):
        # One list may hold the ingredients and then the steps.
        are_steps = opens_with_work(block.text) and below is not None and _reads_as_step(below)
        return block.kind == "line" or block.after_gap or (are_steps and block.is_bullet)
    is_loose_list = block.kind == "item" and (len(run) == 1 or above.after_gap)
    is_loose_amount = (
        block.kind == "line" and _is_thing(block) and _is_thing(above) and has_amounts(run[-50:])
    )
    return block.after_gap and not (is_loose_list or (is_loose_amount and above.after_gap))


def _reads_as_step(block: Block) -> bool:
    if opens_with_work(block.text):
        return True
    return block.text[:1].isupper() and (block.is_sentence or block.words >= 8) and not has_amount(block.text)


def _is_thing(block: Block) -> bool:
    return bool(block.text) and not block.is_sentence and not opens_with_work(block.text)


def _is_name(block: Block) -> bool:
    """Return whether a block may name a thing, even with a comment in brackets or a full stop."""
    name = block.text.partition(" (")[0]
    is_short = len(name.split()) <= 5 and block.text[:1].islower()
    return (is_short or not ends_sentence(name)) and not opens_with_work(name) and not is_remark(name)


def has_amounts(run: list[Block]) -> bool:
    """Return whether most of the blocks start with an amount, as ingredients do."""
    amounts = sum(
        has_amount(b.text) and not asks_for_work(b.text) and (_is_thing(b) or b.text[0].isdigit())
        for b in run
    )
    return 2 * amounts >= len(run) > 0


def lists_work(run: list[Block]) -> bool:
    """Return whether enough of the items are instructions for all of them to be steps."""
    work = sum(
        any(map(opens_with_work, b.cells or [b.whole_text])) or (b.is_sentence and asks_for_work(b.text))
        for b in run
    )
    return 3 * work > len(run) and (run[0].kind == "row" or not has_amounts(run))


def lists_names(run: list[Block]) -> bool:
    """Return whether the blocks are a list of things, though most may have no amounts."""
    if run[0].kind == "row" or has_amounts(run):
        return True
    names = sum(_is_name(block) for block in run)
    is_list = run[0].is_bullet or (len(run) > 1 and all(block.words <= 8 for block in run))
    return is_list and 3 * names >= 2 * len(run) and not lists_work(run)


def entries(run: list[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Yield the text of each thing in a list, with its blocks. A label above a sub-list is no thing."""
    for block in run:
        inner = [child for child in block.children if child.kind == "item"]
        text = joined_text(parts := list(flatten([block])))
        if inner and not has_amount(block.text):
            yield from entries(inner)
        elif text and not block.is_header and not text.endswith(":"):
            yield text, parts
