"""The tree of blocks that every kind of text is parsed into."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from stepgraph.core.errors import StepgraphError

MAX_DEPTH = 30

# A paragraph has a `line` for each of its lines, since only their meaning tells wrapped text from a list.
# An `aside` is a quotation, callout or footnote, and a `row` is a table's. The passages that are `struck`
# out follow all the other blocks, so that they part none of them.
Kind = Literal["heading", "line", "item", "aside", "code", "row", "rule", "struck"]

# Headings with no level of their own rank below the six of HTML.
COMPONENT_LEVEL, PART_LEVEL, LABEL_LEVEL = 7, 8, 9
_CLOSING_MARKS = "\"')]\N{RIGHT DOUBLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"
_SENTENCE_ENDS = tuple(".!?…。！？")  # noqa: RUF001


@dataclass(eq=False)
class Block:
    kind: Kind
    text: str = ""
    line: int = 0  # in the source, from 1; 0 if it is not known
    indent: int = 0
    after_gap: bool = True  # False directly below the block before it
    level: int = 0  # a heading's, or a titled item's
    is_header: bool = False  # of a row that names its table's columns
    cells: list[str] = field(default_factory=list)  # a row's
    is_link: bool = False  # whether all of its text is in links
    number: int | None = None  # an item's or a heading's
    images: list[str] = field(default_factory=list)
    children: list["Block"] = field(default_factory=list)

    @property
    def is_sentence(self) -> bool:
        return ends_sentence(self.text)

    @property
    def is_numbered(self) -> bool:
        return self.kind == "item" and self.number is not None

    @property
    def is_titled(self) -> bool:
        """Return whether it is an item made of a numbered heading and what stands under that."""
        return self.kind == "item" and self.level > 0

    @property
    def is_bullet(self) -> bool:
        return self.kind == "item" and self.number is None

    @property
    def is_photo(self) -> bool:
        return self.kind == "line" and not self.text

    @property
    def words(self) -> int:
        return len(self.text.split())

    @property
    def whole_text(self) -> str:
        return joined_text(flatten([self]))


def ends_sentence(text: str) -> bool:
    return text.rstrip(_CLOSING_MARKS).endswith(_SENTENCE_ENDS)


def flatten(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks and all that they hold, in reading order."""
    for block in blocks:
        yield block
        yield from flatten(block.children)


def joined_text(blocks: Iterable[Block]) -> str:
    """Join the texts of blocks, with a mark where the layout alone had kept them apart."""
    pieces: list[str] = []
    above: Block | None = None
    in_list = False
    for block in (block for block in blocks if block.text):
        if above and (above.text[-1].isalnum() or above.text[-1] in ")%") and not above.is_sentence:
            is_apart = block.after_gap or (block.kind == "item" and block.words > 4)
            if "heading" in (above.kind, block.kind) or (is_apart and block.text[0].isupper()):
                pieces[-1] += "."
            elif block.kind == "item" and in_list:
                pieces[-1] += ","
        in_list = block.kind == "item" or (in_list and not block.after_gap)
        pieces.append(block.text)
        above = block
    return " ".join(pieces)


def nest(blocks: Iterable[Block]) -> list[Block]:
    """Move each block that is indented under an item, or that goes on with its text, into that item.

    Indentation decides, because people seldom indent as far as CommonMark asks.
    """
    top: list[Block] = []
    open_items: list[Block] = []
    for block in blocks:
        while open_items and not _belongs_to(block, open_items[-1]):
            open_items.pop()
        (open_items[-1].children if open_items else top).append(block)
        if block.kind == "item":
            open_items.append(block)
            if len(open_items) > MAX_DEPTH:
                raise StepgraphError(f"the lists are nested over {MAX_DEPTH} deep")
    return top


def _belongs_to(block: Block, item: Block) -> bool:
    if block.kind == "line" and not block.after_gap and not block.text[:1].isupper():
        return True
    if block.number is not None and not any(child.is_numbered for child in reversed(item.children)):
        # An item that counts on from this one, or that starts after a gap, may be indented only for looks.
        starts_a_list = block.after_gap and not (item.is_sentence or item.text.endswith(":"))
        if block.number - 1 == item.number or (starts_a_list and block.indent < item.indent + 3):
            return False
    return block.indent >= item.indent + 2
