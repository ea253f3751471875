"""The steps of one section."""

from stepgraph.core.procedure import MAX_STEP_CHARACTERS
from stepgraph.readers.blocks.tree import Block, flatten
from stepgraph.readers.howto.cues import asks_for_work, is_only_sign_off, is_remark
from stepgraph.readers.howto.draft import Draft
from stepgraph.readers.howto.grouping import Grouper, Style
from stepgraph.readers.howto.items import step_items
from stepgraph.readers.howto.lists import lists_work


def find_steps(blocks: list[Block], heading: Block | None, style: Style) -> list[Draft]:
    """Return a section's steps: its list's items, or its paragraphs."""
    if not any(block.text or block.kind == "item" for block in blocks if block.kind in ("line", "item")):
        blocks = _unquoted(blocks)
    items = step_items(blocks)
    drafts = Grouper(blocks, items, style).drafts
    steps = (step for draft in drafts for step in _expanded(draft, heading, style))
    return [step for step in steps if step.text and not (step.text.endswith(":") and is_remark(step.text))]


def _unquoted(blocks: list[Block]) -> list[Block]:
    """Return the steps of a section that has them only in a quotation or a table."""
    inner = [child for block in blocks for child in (block.children if block.kind == "aside" else [block])]
    listed = [block for block in inner if block.kind in ("item", "row") and not block.is_header]
    return inner if listed and lists_work(listed) else blocks


def _expanded(draft: Draft, heading: Block | None, style: Style) -> list[Draft]:
    """Return a draft as one step, or as several if it is a label above steps of its own."""
    first, draft.heading = draft.first, heading
    rest = [block for block in draft.blocks if block is not first]
    if first.is_titled:
        return _titled(first.children[0], first.children[1:] + rest, heading)
    inner = [block for block in first.children + rest if block.kind == "item"]
    is_label = first.kind == "item" and first.words <= 8 and not first.is_sentence
    is_label &= first.text.endswith(":") or not asks_for_work(first.text) or all(b.is_numbered for b in inner)
    if is_label and inner and (lists_work(inner) or all(b.is_numbered and b.is_sentence for b in inner)):
        return find_steps(
            first.children + rest,
            first if first.text else heading,
            style._replace(is_first=False, is_last=False),
        )
    return [draft]


def _titled(title: Block, body: list[Block], heading: Block | None) -> list[Draft]:
    """Return the step under a numbered heading, which is its section unless it is all that the step says."""
    if len(body) > 1 and is_only_sign_off(body[-1].text):
        body = body[:-1]
    prose = [block for block in flatten(body) if block.kind in ("line", "item") and block.text]
    if not prose or title.is_sentence:
        draft = Draft([title, *body], heading)
    else:
        draft = Draft(body, title if title.text else heading)
    if len(draft.text) <= MAX_STEP_CHARACTERS:
        return [draft]
    # It is too long for one step, so each of its own headings starts another.
    drafts = [Draft(draft.blocks[:1], draft.heading)]
    for block in draft.blocks[1:]:
        if block.kind == "heading":
            drafts.append(Draft([block], draft.heading))
        else:
            drafts[-1].blocks.append(block)
    return drafts
