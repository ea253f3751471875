"""Finding a how-to's title among its first blocks."""

from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.cues import has_amount, is_detail
from stepgraph.readers.howto.headings import part_named


def find_title(blocks: list[Block], stated: str | None) -> Block | None:
    """Return the block that is the title. `stated` is the title that the file's metadata gives."""
    texts = [b for b in blocks if b.text and not is_detail(b.text)]
    if len(texts) < 2:
        return None
    first, second = texts[:2]
    main_headings = [b for b in texts if b.kind == "heading" and b.level == 1]
    if len(main_headings) == 1 and all(b.kind != "heading" for b in texts[: texts.index(main_headings[0])]):
        first = main_headings[0] if main_headings[0] in texts[:3] else first
    named, is_main = part_named(first.text), main_headings == [first]
    if stated and not (is_main and not named):
        return first if first.text.casefold() == stated.casefold() else None
    if (first.number is not None and not (is_main and first.number > 1)) or (
        named and named.is_general and first.words <= 3
    ):
        return None
    if first.kind == "heading":
        return first if _heads_everything(first, texts[texts.index(first) + 1 :]) else None
    is_title = first.kind == "line" and not named and _reads_as_title(first, second, texts)
    return first if is_title else None


def _heads_everything(heading: Block, rest: list[Block]) -> bool:
    """Return whether a first heading is the title, and not the first of several sections."""
    peers = [b for b in rest if b.kind == "heading" and b.level <= heading.level]
    if heading.level == 1 or not peers or peers[0] is rest[0]:
        return True
    return bool(part_named(peers[0].text)) or peers[0].number is not None


def _reads_as_title(first: Block, second: Block, texts: list[Block]) -> bool:
    if first.text.endswith((".", ":", "?")) or first.words > 12:
        return False
    if second.kind != "line" or part_named(second.text):
        return True
    # Among bare lines, a title is the one that is not like the rest.
    if second.after_gap and not all(block.after_gap for block in texts):
        return True
    if has_amount(second.text) and not second.is_sentence:
        return not first.text[:1].isdigit()
    is_whole = second.after_gap or second.text[:1].isupper()
    return is_whole and not first.is_sentence and 2 * sum(b.is_sentence for b in texts) >= len(texts) - 1
