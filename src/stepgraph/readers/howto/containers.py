"""Opening the tables and asides that hold a part of the how-to, and not a remark on it."""

import re
from collections.abc import Iterator

from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.headings import part_named

_STEP_COLUMN = re.compile(r"step(?: #| no\.?| number)?|#|no?\.?", re.IGNORECASE)
_AMOUNT_COLUMN = re.compile(r"(?:qty|quantity|amount|count|number|pcs)\.?", re.IGNORECASE)
_NOTE_COLUMN = re.compile(r"notes?|remarks?|comments?|links?|description", re.IGNORECASE)
_NOTE_SIGNS = tuple("💡⚠📝❗ℹ")  # noqa: RUF001


def opened(blocks: list[Block]) -> Iterator[Block]:
    header: list[str] = []
    for block in blocks:
        header = block.cells if block.is_header else header if block.kind == "row" else []
        if block.kind == "row" and not block.is_header and len(block.cells) == len(header) > 1:
            _read_cells(block, header)
        if block.kind == "aside" and _holds_a_part(block):
            yield from opened(block.children)
        elif block.kind == "line" and block.text.startswith(_NOTE_SIGNS):
            yield Block("aside", line=block.line, children=[block])
        else:
            yield block


def _holds_a_part(aside: Block) -> bool:
    """Return whether an aside opens with a heading such as "Ingredients" or "Step 2"."""
    first = next((block for block in aside.children if block.text or block.number is not None), None)
    named = part_named(first.text) if first else None
    is_titled = first is not None and first.kind == "heading" and first.number is not None
    return is_titled or bool(named and named.is_general and named.part != "notes")


def _read_cells(row: Block, header: list[str]) -> None:
    """Make an item of a numbered step's row, and put a part's amount before its name."""
    number, *cells = row.cells
    amounts = [n for n, name in enumerate(header) if _AMOUNT_COLUMN.fullmatch(name)]
    if _STEP_COLUMN.fullmatch(header[0]) and not amounts and re.fullmatch(r"\d{1,3}\.?", number):
        row.kind, row.number, row.after_gap = "item", int(number.rstrip(".")), False
        row.text = " ".join(filter(None, cells))
    elif amounts:
        order = sorted(range(len(header)), key=lambda n: n != amounts[0])
        texts = (f"({row.cells[n]})" if _NOTE_COLUMN.fullmatch(header[n]) else row.cells[n] for n in order)
        row.text = " ".join(text for text in texts if text not in ("", "()"))
