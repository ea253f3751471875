"""Which of a section's list items are steps."""

from collections.abc import Iterator
from itertools import pairwise

from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.cues import (
    asks_for_work,
    opens_with_work,
)
from stepgraph.readers.howto.lists import lists_names, lists_work, runs


def step_items(blocks: list[Block]) -> set[Block]:
    """Return the items that are steps, as opposed to those of a list that a step only mentions."""
    has_prose = any(b.kind == "line" and asks_for_work(b.text) for b in blocks)
    mentioned = _mentioned_items(blocks)
    blocks = [block for block in blocks if block not in mentioned]
    numbered = [block for block in blocks if block.is_numbered]
    if numbered and not (has_prose and not lists_work(numbered) and lists_names(numbered)):
        return set(numbered) | _announced_bullets(blocks)
    bullets = [block for block in blocks if block.is_bullet]
    paragraphs = [b for b in blocks if b.kind == "line" and b.after_gap and b.text]
    if not paragraphs or not has_prose:
        rows = [block for block in blocks if block.kind == "row" and not block.is_header]
        is_prose_first = any(b.is_sentence for b in paragraphs) and bullets and lists_names(bullets)
        if bullets and not is_prose_first:
            return set(bullets)
        return set(rows) if rows and not paragraphs and lists_work(rows) else set()
    return {item for run in runs(blocks) if run[0].is_bullet and lists_work(run) for item in run}


def _announced_lists(blocks: list[Block]) -> Iterator[list[Block]]:
    """Yield the lists that follow a line which ends in a colon."""
    for above, run in pairwise(runs(blocks)):
        if run[0].kind == "item" and above[-1].kind == "line" and above[-1].text.endswith(":"):
            yield run


def _mentioned_items(blocks: list[Block]) -> set[Block]:
    """Return the items of announced lists that ask for no work, in a section where something else does."""
    if not any(opens_with_work(block.text) and not block.text.endswith(":") for block in blocks):
        return set()
    lists = (run for run in _announced_lists(blocks) if len(run) > 2)
    return {item for run in lists if not any(asks_for_work(b.whole_text) for b in run) for item in run}


def _announced_bullets(blocks: list[Block]) -> set[Block]:
    """Return the bulleted steps that stand in the prose after the numbered ones."""
    last = max(n for n, block in enumerate(blocks) if block.is_numbered)
    return {item for run in _announced_lists(blocks[last + 1 :]) if lists_work(run) for item in run}
