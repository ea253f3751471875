"""Which of the sections' paragraphs and items are the how-to's steps, and which only stand near them."""

from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.cues import asks_for_work, heads_work, is_remark, opens_with_work
from stepgraph.readers.howto.draft import Draft
from stepgraph.readers.howto.grouping import Style, has_paragraphs, is_wrapped
from stepgraph.readers.howto.lists import lists_work, runs
from stepgraph.readers.howto.outline import Section
from stepgraph.readers.howto.steps import find_steps


def select_steps(sections: list[Section], is_bare: bool) -> list[Draft]:
    """Return the steps. A bare text, with no title or list of things, is given as nothing but steps."""
    is_announced = any(section.announces_steps for section in sections)
    is_numbered = any(block.is_numbered for section in sections for block in section.blocks)
    wrapped = is_wrapped([block for section in sections for block in section.blocks])
    is_spaced = any(has_paragraphs(section.blocks) for section in sections)
    last = max((n for n, s in enumerate(sections) if any(b.text or b.children for b in s.blocks)), default=0)
    steps: list[Draft] = []
    for number, section in enumerate(sections):
        style = Style(wrapped, is_spaced, is_first=not section.headings, is_last=number >= last)
        drafts = find_steps(_without_links(section.blocks), section.name, style)
        if not drafts:
            steps += _heading_as_step(section, sections[number + 1 : number + 2])
        elif _holds_steps(section, drafts, is_announced, is_numbered and bool(steps)):
            steps += drafts
    return steps if is_announced else _without_remarks(steps, sections) or (steps if is_bare else [])


def _without_links(blocks: list[Block]) -> list[Block]:
    """Drop each paragraph or list that only points elsewhere, as a table of contents does."""
    kept: list[Block] = []
    for run in runs(blocks):
        is_announced = bool(kept) and kept[-1].text.endswith(":") and asks_for_work(kept[-1].text)
        if is_announced or not all(b.is_link and not (b.children or b.is_sentence) for b in run):
            kept += run
    return kept


def steps_in_notes(sections: list[Section]) -> list[Draft]:
    """Return the steps of a how-to that has none but those under a heading such as "Notes" or "Summary"."""
    for section in sections:
        items = [block for block in section.blocks if block.kind == "item"]
        if (
            section.part == "notes"
            and len(items) > 1
            and 2 * sum(opens_with_work(b.text) for b in items) > len(items)
        ):
            return find_steps(
                section.blocks, None, Style(is_wrapped(section.blocks), True, is_first=False, is_last=True)
            )
    return []


def _heading_as_step(section: Section, following: list[Section]) -> list[Draft]:
    """Return a heading such as "Preheat the oven" as a step, if it has no steps under it."""
    if (
        not section.headings
        or section.lists_things
        or not opens_with_work((heading := section.headings[-1]).text)
    ):
        return []
    if any(heading in other.headings for other in following):
        return []
    photos = [block for block in section.blocks if block.is_photo]
    return [Draft([heading, *photos], Section(section.headings[:-1]).name)]


def _holds_steps(section: Section, drafts: list[Draft], is_announced: bool, follows_numbers: bool) -> bool:
    """Return whether a section's drafts are steps. `follows_numbers` says that numbered steps came before."""
    if section.blocks[0].is_titled or any(draft.first.is_numbered for draft in drafts):
        return True
    heading = section.name.text if section.name else ""
    opens = any(map(opens_with_work, [heading, *(draft.text for draft in drafts)]))
    opens |= heads_work(heading) and not follows_numbers
    if section.part == "steps":
        return opens or not (follows_numbers and heading and all(is_remark(draft.text) for draft in drafts))
    if is_announced or (follows_numbers and heading):
        return opens
    return not heading or opens or not all(is_remark(draft.text) for draft in drafts)


def _without_remarks(drafts: list[Draft], sections: list[Section]) -> list[Draft]:
    """Drop the paragraphs that only comment from either end. Between steps, they are a model's to judge."""

    def is_step(draft: Draft) -> bool:
        is_headed = draft.heading is not None and heads_work(draft.heading.text)
        return draft.first.kind != "line" or is_headed or not is_remark(draft.text)

    kept = [n for n, draft in enumerate(drafts) if is_step(draft)]
    drafts = drafts[kept[0] : kept[-1] + 1] if kept else []
    if any(
        d.first.is_numbered or asks_for_work(d.text) or lists_work([d.heading or d.first]) for d in drafts
    ):
        return drafts
    # A remark shows that the text is in English, where steps would have been seen to ask for work.
    is_english = any(is_remark(block.text) for section in sections for block in section.blocks)
    return [] if is_english else drafts
