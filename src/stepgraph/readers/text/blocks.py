"""Typed text or Markdown as headings, list items and paragraphs.

What people type is seldom valid Markdown ("1)Chop", "Step 2:", "•"), so a parser gets only its inline
markup.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal
from urllib.parse import unquote

from markdown_it import MarkdownIt

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import MAX_STEP_CHARACTERS
from stepgraph.core.sentences import numbered_parts
from stepgraph.storage.media import is_url

_TYPED = MarkdownIt("zero").enable("emphasis")
_MARKDOWN = MarkdownIt("zero").enable(["emphasis", "link", "image", "backticks", "escape", "entity"])
_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_DASH = "\N{EN DASH}\N{EM DASH}-"
_STEP = re.compile(rf"step ?#?(\d{{1,3}}|{_WORDS})(?: of \d+)?(?: ?[.:){_DASH}]+ ?|$| (?=(?-i:[A-Z])))", re.I)
_NUMBER = re.compile(rf"[(\[#]?(\d{{1,3}})(?:\.?[)\]]|[.:](?!\d)| ?[{_DASH}] (?!\d)|\ufe0f?\u20e3|$) ?")
_BULLET = re.compile(rf"(?:[*+{_DASH}] |-(?=[^\W\d])|[•·▪◦●○■□▢☐✓✔➤►‣\uf0b7] ?)(?:\[[ xX]\] ?)?|\[[ xX]\] ")
_LETTER = re.compile(r"\(?[a-z][.)] ")
_RULE = re.compile(r"[-=_*~ ]{3,}|```.*|\|[-:| ]+")

Kind = Literal["heading", "number", "bullet", "plain"]


@dataclass
class Block:
    kind: Kind
    text: str
    line: int
    indent: int = 0
    after_gap: bool = False
    number: int = 0
    # A numbered line may be its step's heading, as in "## 1. Make the dough".
    is_title: bool = False
    images: list[str] = field(default_factory=list)

    @property
    def is_sentence(self) -> bool:
        return self.text.rstrip("\"')\N{RIGHT DOUBLE QUOTATION MARK}").endswith((".", "!", "?", "…"))

    def extend(self, other: "Block") -> None:
        self.text = f"{self.text} {other.text}".strip()
        self.images += other.images


def read_lines(text: str, is_markdown: bool, name: str) -> list[Block]:
    """Return a block for each line that has content."""
    blocks: list[Block] = []
    after_gap = True
    for number, raw in enumerate(text.splitlines(), 1):
        line = " ".join(re.sub("[\u200b\ufeff\u00ad]", "", raw).split())
        if len(line) > MAX_STEP_CHARACTERS:
            raise StepgraphError(f"{name}:{number}: the line is over {MAX_STEP_CHARACTERS:,} characters")
        if line and not _RULE.fullmatch(line):
            block = _read_line(line, number, _MARKDOWN if is_markdown else _TYPED)
            block.indent, block.after_gap = (
                len(raw.expandtabs(4)) - len(raw.expandtabs(4).lstrip()),
                after_gap,
            )
            blocks.append(block)
            after_gap = False
        elif line.startswith("|"):
            del blocks[-1:]  # The line above a table's rule holds its column headings.
        else:
            if line[:1] in ("=", "-") and not after_gap and blocks[-1].kind == "plain":
                blocks[-1].kind = "plain" if blocks[-1].is_sentence else "heading"
            after_gap = True
    _find_bare_numbers(blocks)
    return [part for block in blocks for part in _run_in_numbers(block)]


def _read_line(line: str, number: int, parser: MarkdownIt) -> Block:
    line = line.removeprefix("> ")
    if line.startswith("|"):
        line = "- " + " ".join(line.replace("|", " ").split())
    hashes, bullet = re.match(r"#{1,6}(?: |(?=[^\W\d]))", line), _BULLET.match(line)
    if mark := hashes or bullet:
        line = line[mark.end() :].removesuffix(" #" if hashes else "")
    is_heading = bool(hashes or (not bullet and re.fullmatch(r"(\*\*|__)[^*_]+\1:?", line)))
    text, images = _without_markup(line, parser)
    if mark := _STEP.match(text) or (None if bullet else _NUMBER.match(text)):
        count = int(mark[1]) if mark[1].isdigit() else _WORDS.split("|").index(mark[1].lower()) + 1
        return Block("number", text[mark.end() :], number, number=count, is_title=is_heading, images=images)
    block = Block("bullet" if bullet else "plain", text, number, images=images)
    if not bullet and (mark := _LETTER.match(text)):
        block.kind, block.text = "bullet", text[mark.end() :]
    elif hashes or (is_heading and not block.is_sentence):
        block.kind = "heading"
    return block


def _without_markup(line: str, parser: MarkdownIt) -> tuple[str, list[str]]:
    placeholder = "\ufdd0"  # This noncharacter is in no text. It keeps 2*3*4 from being read as emphasis.
    tokens = parser.parseInline(re.sub(r"(?<=\d)\*(?=\d)", placeholder, line))[0].children or []
    text = "".join(token.content for token in tokens if token.type != "image").replace(placeholder, "*")
    images = [str(token.attrs["src"]) for token in tokens if token.type == "image"]
    locations = [
        source if is_url(source) else unquote(source)
        for source in images
        if source and not source.startswith("data:")
    ]
    return " ".join(text.split()), locations


def _find_bare_numbers(blocks: list[Block]) -> None:
    """Mark the lines that start with a step number and no punctuation as numbered.

    "1 Chop" is a step and "1 onion" is not. Only a count from 1, with capitals, tells them apart.
    """
    marks = [(b, m) for b in blocks if b.kind == "plain" and (m := re.match(r"(\d{1,3}) (?=[A-Z])", b.text))]
    first = max((n for n, (_, mark) in enumerate(marks) if mark[1] == "1"), default=len(marks))
    if len(marks := marks[first:]) > 1 and all(int(mark[1]) == n for n, (_, mark) in enumerate(marks, 1)):
        for block, mark in marks if any(len(block.text.split()) > 4 for block, _ in marks) else ():
            block.kind, block.number, block.text = "number", int(mark[1]), block.text[mark.end() :]


def _run_in_numbers(block: Block) -> Iterator[Block]:
    """Yield a block for each step when one line holds several, as "1. Cut. 2. Fry." does."""
    parts: list[str] = []
    if block.kind == "number":
        marks = r"(?<=[.!?;] )(?:Step )?\(?(\d{1,3})[.):] "
        block.text, *parts = map(str.strip, numbered_parts(block.text, marks, block.number + 1))
    yield block
    for number, text in enumerate(parts, block.number + 1):
        yield Block("number", text, block.line, block.indent, number=number)


def unwrap(blocks: list[Block]) -> list[Block]:
    """Join the lines of paragraphs that were wrapped by hand or by an editor."""

    def breaks_off(above: Block, below: Block) -> bool:
        return not below.after_gap and len(above.text) >= 25 and not above.is_sentence

    has_stops = any(block.is_sentence for block in blocks)
    if not (has_stops and any(breaks_off(a, b) and not b.text[:1].isupper() for a, b in pairwise(blocks))):
        return blocks
    width, has_paragraphs = max(len(b.text) for b in blocks), any(b.after_gap for b in blocks[1:])
    joins = [
        below.kind == above.kind == "plain"
        and not below.after_gap
        and (
            has_paragraphs
            or not above.is_sentence
            or len(above.text) + len(below.text.partition(" ")[0]) >= width
        )
        for above, below in pairwise(blocks)
    ]
    joined = blocks[:1]
    for block, continues in zip(blocks[1:], joins, strict=True):
        if continues:
            joined[-1].extend(block)
        else:
            joined.append(block)
    return joined
