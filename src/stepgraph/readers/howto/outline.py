"""A how-to's blocks, in sections that each know their part."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

from stepgraph.readers.blocks.tree import COMPONENT_LEVEL, Block
from stepgraph.readers.howto.cues import opens_with_command
from stepgraph.readers.howto.headings import Part, part_named
from stepgraph.readers.howto.titled_steps import with_titled_steps

_NOTES = re.compile(r"\W*(?:note|tip|hint|warning)s\W*", re.IGNORECASE)
_ONE_NOTE = re.compile(r"\W*(?:\w+ )?(?:note|tip|hint|warning|caution|n\.?b)\W*", re.IGNORECASE)


@dataclass
class Section:
    """The blocks between one heading and the next."""

    headings: list[Block] = field(default_factory=list)  # its own, last, after those that it stands under
    part: Part | None = None  # as those headings announce it
    blocks: list[Block] = field(default_factory=list)

    @property
    def name(self) -> Block | None:
        """Return the nearest heading that says more than "Method" does."""
        named = ((heading, part_named(heading.text)) for heading in reversed(self.headings))
        return next(
            (h for h, part in named if not part or (part.part == "steps" and not part.is_general)), None
        )

    @property
    def is_named_part(self) -> bool:
        """Return whether its own heading is only a part's name, such as "Method"."""
        named = part_named(self.headings[-1].text) if self.headings else None
        return bool(named and named.is_general)

    @property
    def lists_things(self) -> bool:
        return self.part in ("ingredients", "things_needed")

    @property
    def announces_steps(self) -> bool:
        if self.part == "steps":
            return any(block.text or block.children for block in self.blocks)
        return bool(self.blocks) and self.blocks[0].is_titled


def sections_of(blocks: list[Block], part: Part | None = None) -> list[Section]:
    """Divide the blocks at their headings. `part` is that of the blocks that no heading assigns."""
    sections = [Section(part=part)]
    for block in with_titled_steps(_with_asides(blocks)):
        above = [heading for heading in sections[-1].headings if heading.level < block.level]
        if block.is_titled:
            # It is a step even under "Notes", and it ends the sections that are no higher than itself.
            steps_headings = [heading for heading in above if _part_of([heading]) in (None, "steps")]
            sections.append(Section(steps_headings, None, [block]))
        elif block.kind == "heading":
            photos = [Block("line", line=block.line, images=block.images)] if block.images else []
            sections.append(Section([*above, block], _part_of([*above, block]) or part, photos))
        else:
            sections[-1].blocks.append(block)
    return sections


def _part_of(headings: list[Block]) -> Part | None:
    return next((named.part for heading in reversed(headings) if (named := part_named(heading.text))), None)


def _with_asides(blocks: list[Block]) -> list[Block]:
    """Make an aside of each note that interrupts the steps, so that the steps go on after it."""
    result: list[Block] = []
    last_number, position = None, 0
    while position < len(blocks):
        block, end = blocks[position], position + 1
        named = part_named(block.text) if block.kind == "heading" else None
        if named and named.part == "notes":
            end += _length_of_note(block, blocks, end, last_number)
        elif block.kind == "aside" and block.children[:1] and block.children[0].line == block.line:
            while end < len(blocks) and _goes_on(blocks[end], block.children[-1]):
                block.children.append(blocks[end])
                end += 1
            result.append(block)
            position = end
            continue
        if end > position + 1:
            block = Block("aside", line=block.line, children=blocks[position:end])
        last_number = block.number if block.is_numbered else last_number
        result.append(block)
        position = end
    return result


def _goes_on(line: Block, above: Block) -> bool:
    return line.kind == "line" and not line.after_gap and not above.is_sentence


def _length_of_note(heading: Block, blocks: list[Block], start: int, last_number: int | None) -> int:
    """Return how many blocks a note's heading covers, or 0 if it covers all up to the next heading."""
    following = (blocks[n] for n in range(start, len(blocks)))
    body = list(takewhile(lambda block: block.kind != "heading" and block.number is None, following))
    after = blocks[start + len(body) : start + len(body) + 1]
    if after and last_number is not None and after[0].is_numbered and after[0].number == last_number + 1:
        return len(body)
    # Otherwise it covers its first paragraph or list, if the instructions go on after that.
    length = 1 + len(list(takewhile(_goes_with(body[0]), body[1:]))) if body else 0
    commands = sum(block.kind == "line" and opens_with_command(block.text) for block in body[length:])
    is_label, is_one = heading.level >= COMPONENT_LEVEL, bool(_ONE_NOTE.fullmatch(heading.text))
    is_brief = is_one or (is_label and _NOTES.fullmatch(heading.text))
    return length if (is_label and is_one) or (is_brief and commands > 1 and last_number is None) else 0


def _goes_with(first: Block) -> Callable[[Block], bool]:
    """Return the test of whether a block is in the same paragraph or list as `first`."""
    if first.kind == "item":
        return lambda block: block.kind == "item"
    return lambda block: not (block.after_gap or (first.is_sentence and opens_with_command(block.text)))
