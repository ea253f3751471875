"""The marks of lists and headings that people type and CommonMark does not know, such as "1)Cut" and "•"."""

import re
from collections.abc import Iterator

from stepgraph.core.sentences import numbered_parts
from stepgraph.readers.blocks.tree import LABEL_LEVEL, Block

_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_DASH = "\N{EN DASH}\N{EM DASH}-"
STEP_WORDS = "step|schritt|[eé]tape|pass?o|stap"
_STEP = re.compile(
    rf"(?:{STEP_WORDS}) ?#?(\d{{1,3}}|{_WORDS})(?:(?:\.\d\d?|[a-z])\b)?(?: of \d+|/\d+)?"
    rf"(?: ?[.:)|{_DASH}]+ ?|$| (?=(?-i:[A-Z(])))",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    rf"[(\[#]?(\d{{1,3}})(?:[a-z][.)] |\.?[)\]]|[.:、](?!\d)| ?[{_DASH}] (?!\d)"
    r"|\ufe0f?\u20e3|/ |(?<=#\d) |(?<=#\d\d) |$) ?"
)
_OUTLINE_NUMBER = re.compile(r"(\d\d?)(?:\.\d\d?){1,2}\.? (?=[A-Z][a-z]{2})")
_BARE_NUMBER = re.compile(r"(\d{1,3}) (?=[A-Z])")
_CIRCLED = re.compile("[①-⑳] ?")
_BULLET = re.compile(rf"[*+{_DASH}] |[*-](?=[^\W\d][^*]*$)|[•·▪◦●○■□▢☐✓✔➤►‣・\uf0b7] ?")
_CHECKBOX = re.compile(r"\[[ xX]\](?: |$)|[▢☐] ?")
_LETTER = re.compile(r"\(?(?:[a-z]|i{2,3}|iv|vi{1,3}|ix)[.)] |\(?[A-Z]\) ")
_RULE = re.compile(rf"[=_*~#+ {_DASH}]{{3,}}")
_HASHES = re.compile(r"(#{1,6})(?: |(?=[A-Z])(?!.* #))")
_FRAMED = re.compile(
    rf"\[([^\[\]]{{1,60}})\]:?|【([^】]{{1,60}})】|([=*~_{_DASH}])\3++ ?(.{{1,60}}?) ?\3\3++|= (.{{1,60}}) ="
)


def read_marks(block: Block) -> None:
    """Take a typed mark off the start of a block's text, and give the block the kind that it stands for."""
    if block.kind == "line":
        if _RULE.fullmatch(block.text):
            block.kind, block.text = "rule", ""
        elif hashes := _HASHES.match(block.text):
            block.kind, block.level, block.text = "heading", len(hashes[1]), block.text[hashes.end() :]
        elif (framed := _FRAMED.fullmatch(block.text)) and not _CHECKBOX.match(block.text):
            block.kind, block.level = "heading", LABEL_LEVEL
            block.text = framed[1] or framed[2] or framed[4] or framed[5]
        elif mark := _BULLET.match(block.text) or _LETTER.match(block.text):
            block.kind, block.text = "item", block.text[mark.end() :]
    if block.kind != "heading" and (mark := _CHECKBOX.match(block.text)):
        block.kind, block.text = "item", block.text[mark.end() :]
    if found := _number_of(block):
        block.kind = "heading" if block.kind == "heading" else "item"
        block.number, block.text = found


def _number_of(block: Block) -> tuple[int, str] | None:
    """Return the number that a block's text starts with, and the rest of the text."""
    text = block.text
    if mark := _STEP.match(text):
        number = int(mark[1]) if mark[1].isdigit() else _WORDS.split("|").index(mark[1].lower()) + 1
        return number, text[mark.end() :]
    if mark := _CIRCLED.match(text):
        return ord(text[0]) - ord("①") + 1, text[mark.end() :]
    mark = _NUMBER.match(text) or (_OUTLINE_NUMBER.match(text) if block.kind == "heading" else None)
    # In an item, a number is part of the text unless it repeats the item's own, or a full stop follows it.
    if mark and (block.kind != "item" or int(mark[1]) == block.number or mark[0].endswith(". ")):
        return int(mark[1]), text[mark.end() :]
    return None


def ends_wrapped_line(block: Block, above: Block, last_number: int) -> bool:
    """Return whether a line that starts like an item only goes on with a sentence, as "350. Bake it" may."""
    mark = _NUMBER.match(block.text)
    is_open = not block.after_gap and above.words > 3 and above.text[-1].isalpha()
    return bool(mark and is_open and int(mark[1]) not in (1, last_number, last_number + 1))


def read_bare_numbers(blocks: list[Block]) -> None:
    """Make items of the lines that start with a step's number and no punctuation.

    "1 Chop" is a step and "1 onion" is not. Only a count from 1, with capitals, tells them apart.
    """
    marks = [(b, mark) for b in blocks if b.kind == "line" and (mark := _BARE_NUMBER.match(b.text))]
    first = max((n for n, (_, mark) in enumerate(marks) if mark[1] == "1"), default=len(marks))
    marks = marks[first:]
    counts_up = len(marks) > 1 and all(int(mark[1]) == n for n, (_, mark) in enumerate(marks, 1))
    if counts_up and any(block.words > 4 or block.is_sentence for block, _ in marks):
        for block, mark in marks:
            block.kind, block.number, block.text = "item", int(mark[1]), block.text[mark.end() :]


def run_in_items(block: Block) -> Iterator[Block]:
    """Yield an item for each step when one line holds several, as "1. Cut. 2. Fry." does."""
    parts: list[str] = []
    if block.kind == "item" and block.number is not None:
        marks = r"(?<=[.!?;] )(?:Step )?\(?(\d{1,3})[.):](?: |$)"
        block.text, *parts = map(str.strip, numbered_parts(block.text, marks, block.number + 1))
    yield block
    for number, text in enumerate(parts, (block.number or 0) + 1):
        yield Block("item", text, block.line, block.indent, after_gap=False, number=number)
