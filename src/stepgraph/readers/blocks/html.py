"""HTML as blocks. Markdown and plain text come this way too, once they are rendered."""

import re
from collections.abc import Container
from itertools import pairwise

from bs4 import Tag

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.blocks.marks import ends_wrapped_line, read_bare_numbers, read_marks, run_in_items
from stepgraph.readers.blocks.tree import LABEL_LEVEL, MAX_DEPTH, Block, nest
from stepgraph.readers.markup import BLOCKS, HEADINGS, STRUCK, End, image_source, one_line, walk

_ASIDES = {"aside", "blockquote", "details", "figcaption"}
_BOLD = {"b", "strong", "dt", "summary"}
_INVISIBLE = re.compile("[\u200b\ufeff\u00ad]")
_LIST_INDENT = 4


def blocks_of(root: Tag, skipped: Container[int] = ()) -> list[Block]:
    """Return the blocks that an element shows, without the elements whose `id` is in `skipped`."""
    builder = _Builder()
    for event in walk(root, skipped):
        if isinstance(event, str):
            builder.add_text(event)
        elif isinstance(event, End):
            builder.end(event.tag)
        else:
            builder.start(event)
    builder.flush()
    return _tree(builder.containers[0]) + builder.struck


def _tree(blocks: list[Block]) -> list[Block]:
    read_bare_numbers(blocks)
    return nest(item for block in blocks for item in run_in_items(block))


class _Builder:
    """Collects text until an element ends the line, and then makes a block of it."""

    def __init__(self) -> None:
        self.containers: list[list[Block]] = [[]]  # the document's blocks, and those of each open aside
        self.counters: list[int | None] = []  # for each open list, its last number, or None for bullets
        self.pending = Block("line")
        self.pieces: list[str] = []
        self.bold_depth, self.has_light_text = 0, False
        self.link_depth, self.has_unlinked_text = 0, False
        self.verbatim: Tag | None = None  # a row or a piece of code, inside which no element ends the line
        self.cell_starts: list[int] = []  # where each of a row's cells starts among the pieces
        self.last_number = 0
        self.struck: list[Block] = []

    def add_text(self, text: str) -> None:
        self.pieces.append(text)
        self.has_light_text |= not self.bold_depth and bool(text.strip(" \t\n\xa0:"))
        self.has_unlinked_text |= not self.link_depth and any(map(str.isalnum, text))

    def start(self, tag: Tag) -> None:
        name = tag.name
        if name == "img" and (source := image_source(tag)):
            self.pending.images.append(source)
        elif name in STRUCK:
            self.struck.append(Block("struck", one_line(tag.get_text()), self.pending.line))
        elif self.verbatim:
            self.cell_starts += [len(self.pieces)] * (name in ("td", "th"))
            self.pieces.append(" " if name in BLOCKS else "")
        elif name in BLOCKS:
            self._start_block(tag)
        self.bold_depth += name in _BOLD
        self.link_depth += name == "a" and tag.has_attr("href")

    def _start_block(self, tag: Tag) -> None:
        name, had_text = tag.name, self.flush()
        if name in ("ol", "ul", "li"):
            self._flush_empty_item()
        if name in ("ol", "ul"):
            self.counters.append(_integer(tag, "start", 1) - 1 if name == "ol" else None)
        self._place(tag)
        if name == "br" and not tag.has_attr("data-source-line"):
            self.pending.after_gap = not had_text  # Two breaks leave a blank line.
        elif name == "li":
            self._start_item(tag)
        elif name in HEADINGS:
            self.pending.kind, self.pending.level = "heading", int(name[1])
        elif name == "hr":
            self.containers[-1].append(Block("rule", line=self.pending.line))
        elif name == "pre" or (name == "tr" and _is_data_row(tag)):
            self.verbatim = tag
            self.pending.kind = "code" if name == "pre" else "row"
            self.pending.is_header = name == "tr" and not tag.find("td", recursive=False)
        elif name in _ASIDES:
            self._flush_empty_item()
            self.containers[-1].append(Block("aside", line=self.pending.line, indent=self.pending.indent))
            self.containers.append([])
            if len(self.containers) > MAX_DEPTH:
                raise StepgraphError(f"the quotations are nested over {MAX_DEPTH} deep")

    def _place(self, tag: Tag) -> None:
        """Note where the coming block stands. Rendered text says so, and in a page the open lists tell."""
        if self.pending.kind == "item" and tag.name != "li":
            return  # The item's first paragraph stands where the item does.
        if tag.has_attr("data-source-line"):
            self.pending.line = _integer(tag, "data-source-line", 0)
            self.pending.indent = _integer(tag, "data-source-indent", 0)
            self.pending.after_gap = not tag.has_attr("data-source-tight")
        elif tag.name == "li":
            self.pending.indent = _LIST_INDENT * max(len(self.counters) - 1, 0)
            self.pending.after_gap = tag.find_previous_sibling("li") is None

    def _start_item(self, tag: Tag) -> None:
        self.pending.kind, self.pending.level = "item", 0
        if self.counters and (last := self.counters[-1]) is not None:
            self.pending.number = self.counters[-1] = _integer(tag, "value", last + 1)

    def end(self, tag: Tag) -> None:
        self.bold_depth -= tag.name in _BOLD
        self.link_depth -= tag.name == "a" and tag.has_attr("href")
        if self.verbatim is tag:
            self.verbatim = None
        if self.verbatim or tag.name not in BLOCKS or tag.name == "br":
            return
        self.flush()
        if tag.name == "li":
            self._flush_empty_item()
        elif tag.name in ("ol", "ul"):
            self.counters.pop()
            self._reset()
        elif tag.name in _ASIDES:
            children = _tree(self.containers.pop())
            self.containers[-1][-1].children = children
        elif self.pending.kind != "item":
            self._reset()

    def flush(self) -> bool:
        """Make a block of the text and images so far, and return whether there were any."""
        block = self.pending
        block.text = one_line(_INVISIBLE.sub("", "".join(self.pieces)))
        cells = pairwise([*self.cell_starts, len(self.pieces)])
        block.cells = [one_line("".join(self.pieces[start:end])) for start, end in cells]
        block.is_link = not self.has_unlinked_text and any(map(str.isalnum, block.text))
        self.pieces, self.cell_starts = [], []
        if not (block.images or any(map(str.isalnum, block.text)) or len(block.text) > 2):
            return False  # A stray comma or bullet between two blocks is no text.
        # A list that is typed in a heading's element is a list.
        if block.kind == "heading" and (not block.text or block.text.startswith("•")):
            block.kind, block.level = "line", 0
        if block.kind not in ("code", "row"):
            self._read_marks(block)
        self.containers[-1].append(block)
        self._reset()
        return True

    def _read_marks(self, block: Block) -> None:
        above, was_line = self.containers[-1][-1:], block.kind == "line"
        if not (was_line and above and ends_wrapped_line(block, above[0], self.last_number)):
            read_marks(block)
        self.last_number = self.last_number if block.number is None else block.number
        is_bold_label = was_line and not self.has_light_text and block.words <= 12 and not block.is_bullet
        if is_bold_label and block.text and (block.is_numbered or not block.is_sentence):
            block.kind, block.level = "heading", block.level or LABEL_LEVEL

    def _flush_empty_item(self) -> None:
        """Keep an item that has no text of its own, since what follows may belong to it."""
        if self.pending.kind == "item":
            self.containers[-1].append(self.pending)
            self._reset()

    def _reset(self) -> None:
        self.pending = Block("line", line=self.pending.line, indent=_LIST_INDENT * len(self.counters))
        self.has_light_text = self.has_unlinked_text = False


def _is_data_row(row: Tag) -> bool:
    """Return whether a row holds short cells, and is not a page's layout."""
    cells = row.find_all(["td", "th"], recursive=False)
    return not any(cell.find(["table", "ol", "ul", "div", *HEADINGS], recursive=False) for cell in cells)


def _integer(tag: Tag, attribute: str, default: int) -> int:
    value = str(tag.get(attribute, ""))
    return int(value) if value.isdecimal() and len(value) < 10 else default
