"""Giving each block of a section to the step that it starts or belongs to."""

from itertools import pairwise
from typing import NamedTuple

from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.cues import (
    asks_for_work,
    is_only_sign_off,
    is_remark,
    is_sign_off,
    opens_with_command,
)
from stepgraph.readers.howto.draft import Draft


class Style(NamedTuple):
    """What a section's steps depend on from the rest of the text."""

    is_wrapped: bool
    has_paragraphs: bool  # whether blank lines part its steps, so that the lines between them are one
    is_first: bool  # whether it has no heading, so that a photo above its steps shows the result
    is_last: bool  # whether what follows its steps closes the how-to


def is_wrapped(blocks: list[Block]) -> bool:
    """Return whether some paragraph breaks off in mid-sentence, which shows that line ends mean nothing."""
    return any(block.is_sentence for block in blocks) and any(
        above.kind == below.kind == "line"
        and len(above.text) >= 25
        and not (above.is_sentence or below.after_gap or below.text[:1].isupper() or not below.text)
        for above, below in pairwise(blocks)
    )


def has_paragraphs(blocks: list[Block]) -> bool:
    return any(block.after_gap and block.kind == "line" and block.text for block in blocks[1:])


class Grouper:
    """Gives each block to the step that it starts or belongs to, or to none."""

    def __init__(self, blocks: list[Block], items: set[Block], style: Style) -> None:
        self.drafts: list[Draft] = []
        self.items, self.wrapped = items, style.is_wrapped
        told = [n for n, block in enumerate(blocks) if block in items or (not items and block.text)]
        self.closing = set(blocks[told[-1] + 1 :] if told and style.is_last else ())
        self.width = max((len(block.text) for block in blocks), default=0)
        self.has_paragraphs = style.has_paragraphs
        self.inside = self._inside_lists(blocks)
        outside = [b for b in blocks if b.kind == "line" and b.after_gap and b not in self.inside]
        self.has_stray_item = len(items) == 1 and sum(block.is_sentence for block in outside) > 2
        self.is_mostly_prose = sum(asks_for_work(block.text) for block in outside) > 3
        self.lead_ins = {a for a, b in pairwise(blocks) if a.text.endswith(":") and b in items}
        self.last_takes_text = self._items_have_bodies(blocks)
        shown = [block for block in blocks if block.kind != "rule"]
        photos_lead = bool(shown) and shown[0].is_photo and not shown[-1].is_photo
        photos_lead &= len(items) == 0 and sum(block.is_photo for block in shown) > 1
        waiting: list[Block] = []
        is_open = False
        for above, block in zip([None, *blocks], blocks, strict=False):
            if block.is_photo and self.drafts and not photos_lead:
                self.drafts[-1].blocks.append(block)
            elif block.is_photo:
                waiting += [block] if photos_lead or not style.is_first else []
            elif is_open and above and self._continues(block, above):
                self.drafts[-1].blocks.append(block)
            elif is_open := self._starts(block) and not _is_caption(block, above):
                self.drafts.append(Draft([block]))
                self.drafts[-1].blocks[:0], waiting = waiting, []
        if self.drafts:
            self.drafts[-1].blocks += waiting

    def _inside_lists(self, blocks: list[Block]) -> set[Block]:
        """Return the blocks that stand between two items of one list."""
        positions = [n for n, block in enumerate(blocks) if block in self.items]
        counts = len({blocks[n].number for n in positions}) > 1
        inside: set[Block] = set()
        for start, end in pairwise(positions):
            between = blocks[start + 1 : end]
            restarts = blocks[end].number == 1 and counts
            if not (restarts or (blocks[end].is_bullet and any(b.after_gap and b.text for b in between))):
                inside.update(between)
        return inside

    def _items_have_bodies(self, blocks: list[Block]) -> bool:
        """Return whether most items are followed by a paragraph, so that the last one's is its own too."""
        paragraphs = {
            block for block in self.inside if block.kind == "line" and block.after_gap and block.text
        }
        with_bodies = [a for a, b in pairwise(blocks) if a in self.items and b in paragraphs]
        is_habit = len(with_bodies) > 1 or any(not item.is_sentence for item in with_bodies)
        return is_habit and 2 * len(with_bodies) >= len(self.items) - 1

    def _continues(self, block: Block, above: Block) -> bool:
        step = self.drafts[-1]
        if block in self.items or block.kind == "rule":
            return block in self.inside
        if (
            block in self.inside
            or block.kind == "code"
            or (block.kind == "aside" and block not in self.closing)
        ):
            return True
        if step.first in self.items:
            is_untold = not step.first.text and not step.first.children and len(step.blocks) == 1
            is_announced = above.text.endswith(":") or (block.kind == above.kind == "item")
            takes_text = self.last_takes_text and not is_sign_off(block.text)
            return not block.after_gap or is_untold or is_announced or takes_text
        if block.kind == "item":
            return True
        if block.kind != "line" or block.after_gap:
            return above.text.endswith(":") and not asks_for_work(block.text)
        return self._is_same_paragraph(block, above)

    def _is_same_paragraph(self, line: Block, above: Block) -> bool:
        if above.is_photo or above.kind != "line":
            return False
        if self.wrapped:
            would_not_fit = len(above.text) + len(line.text.partition(" ")[0]) >= self.width
            return self.has_paragraphs or not above.is_sentence or would_not_fit
        is_listed = self.drafts[-1].first.text.endswith(":") and not asks_for_work(line.text)
        is_tail = line.is_sentence and not (
            above.is_sentence or line.text[0].isupper() or line.text[0].isdigit()
        )
        return is_listed or is_tail or above.text.endswith(",")

    def _starts(self, block: Block) -> bool:
        if block in self.items:
            return True
        if block.kind != "line" or is_only_sign_off(block.text):
            return False
        # Beside a list of steps, a paragraph has to be plainly an instruction.
        is_plain = opens_with_command(block.text) or (self.is_mostly_prose and asks_for_work(block.text))
        is_plain |= self.has_stray_item and not is_remark(block.text)
        return not self.items or (is_plain and block.after_gap and block not in self.lead_ins)


def _is_caption(block: Block, above: Block | None) -> bool:
    is_under_photo = block.kind == "line" and above is not None and above.is_photo and not block.after_gap
    return is_under_photo and not (block.is_sentence or block.words > 8 or asks_for_work(block.text))
