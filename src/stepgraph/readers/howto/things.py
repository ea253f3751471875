"""Taking the lists of ingredients and tools out of the sections, which leaves those that may hold steps."""

from stepgraph.readers.blocks.tree import COMPONENT_LEVEL, Block
from stepgraph.readers.howto.cues import asks_for_work, opens_with_command, opens_with_work
from stepgraph.readers.howto.ledger import INTRODUCTION, Ledger
from stepgraph.readers.howto.lists import entries, has_amounts, lists_names, lists_work, runs
from stepgraph.readers.howto.outline import Section

_LOOK_AHEAD = 3


class Things:
    def __init__(self, sections: list[Section], ledger: Ledger) -> None:
        self.ingredients: list[str] = []
        self.things_needed: list[str] = []
        self.remaining: list[Section] = []  # the sections that may hold steps, without their lists of things
        self._ledger = ledger
        self._has_begun = False  # whether there has been an instruction
        self._after_bare_list = False  # whether the last section was only a list of things
        first_steps = next((n for n, section in enumerate(sections) if section.announces_steps), 0)
        first_list = next((n for n, section in enumerate(sections) if section.lists_things), 0)
        for number, section in enumerate(sections):
            if section.announces_steps or section.part == "steps":
                self.remaining.append(section)
                self._has_begun |= section.announces_steps
            elif section.part == "notes":
                ledger.explain([*section.headings[-1:], *section.blocks], "notes")
            elif number < first_list < first_steps and not _is_early_work(section):
                ledger.explain([*section.headings[-1:], *section.blocks], INTRODUCTION)
            else:
                later = sections[number + 1 : number + 1 + _LOOK_AHEAD]
                has_more = any(other.blocks and other.part != "notes" for other in later)
                self._take(section, has_more, is_above_steps=number < first_steps)

    def _take(self, section: Section, has_more: bool, is_above_steps: bool) -> None:
        rest: list[Block] = []
        groups, is_expected, has_list = list(runs(section.blocks)), section.lists_things, False
        for number, run in enumerate(groups):
            later = [block for group in groups[number + 1 : number + 1 + _LOOK_AHEAD] for block in group]
            leads_on = has_more or any(b.is_numbered or b.is_sentence or asks_for_work(b.text) for b in later)
            if not _are_things(run, is_expected, leads_on):
                is_work = any(opens_with_work(block.text) for block in run)
                is_expected &= not (is_work and run[0].kind == "item")
                self._has_begun |= is_work and (run[0].kind == "item" or opens_with_command(run[0].text))
                rest += run
                continue
            # The list under "Combine in a bowl:" is part of that step too.
            is_in_step = bool(rest) and _leads_into_list(rest[-1], self._has_begun)
            self._has_begun |= is_in_step
            is_first = not (self.ingredients or self.things_needed)
            if is_first and not is_in_step and leads_on and (is_expected or not self._has_begun):
                rest = self._without_introduction(rest)
            is_listed = is_expected or has_amounts(run) or is_first or not self._has_begun or not rest
            if is_listed:
                self._add(run, section)
            if is_in_step or not is_listed:
                rest += run
            has_list = True
            is_expected &= run[0].kind != "line" or is_above_steps
        self._keep(section, rest, has_list, is_above_steps)

    def _add(self, run: list[Block], section: Section) -> None:
        for text, blocks in entries(run):
            (self.things_needed if section.part == "things_needed" else self.ingredients).append(text)
            self._ledger.use(blocks)

    def _without_introduction(self, blocks: list[Block]) -> list[Block]:
        """Drop all that stands above the first list of things, unless steps are plainly listed there."""
        earlier = [*(block for section in self.remaining for block in section.blocks), *blocks]
        numbered = [block for block in earlier if block.is_numbered]
        if any(section.announces_steps for section in self.remaining) or (numbered and lists_work(numbered)):
            return blocks
        self._ledger.explain([*(h for s in self.remaining for h in s.headings[-1:]), *earlier], INTRODUCTION)
        self.remaining, self._has_begun = [], False
        return []

    def _keep(self, section: Section, rest: list[Block], has_list: bool, is_above_steps: bool) -> None:
        # In "Crust: ... Filling: ..." and then the steps, the last label heads only its list.
        heads_only_list = has_list and (self._after_bare_list or section.lists_things)
        is_label = bool(section.headings) and section.headings[-1].level > COMPONENT_LEVEL
        headings = section.headings[:-1] if heads_only_list and is_label else section.headings
        self._after_bare_list = has_list and not rest
        kept = Section(headings, section.part, rest)
        if is_above_steps and not _is_early_work(kept):
            self._ledger.explain(rest, "a remark on the ingredients" if section.part else INTRODUCTION)
        else:
            self.remaining.append(kept)


def _are_things(run: list[Block], is_expected: bool, leads_on: bool) -> bool:
    """Return whether a run lists things. A heading may have said so, and steps may follow it."""
    first = run[0]
    if first.kind not in ("line", "item", "row") or first.is_photo or first.is_titled:
        return False
    if first.kind == "row":
        return is_expected or has_amounts(run[1:])
    if first.kind == "line" and len(run) == 1 and (first.text.endswith(":") or first.is_sentence):
        return False
    if has_amounts(run):
        return len(run) > 1 or first.kind == "item" or is_expected or any(map(str.isdigit, first.text[:8]))
    if is_expected and first.kind == "item":
        is_prose = first.is_numbered and 2 * sum(block.whole_text.endswith(".") for block in run) > len(run)
        return not (lists_work(run) or is_prose)
    if is_expected and not any(block.is_sentence or asks_for_work(block.text) for block in run):
        return all(block.words <= 12 for block in run)
    return leads_on and not first.is_numbered and len(run) > 1 and lists_names(run)


def _leads_into_list(block: Block, has_begun: bool) -> bool:
    if block.kind != "line" or block.is_sentence:
        return False
    return opens_with_work(block.text.rpartition(". ")[2]) or (has_begun and block.text.endswith(":"))


def _is_early_work(section: Section) -> bool:
    """Return whether a section above the announced steps holds steps too, as "Prepare the tin" does."""
    numbered = [block for block in section.blocks if block.is_numbered]
    if numbered and (lists_work(numbered) or all(block.whole_text.endswith(".") for block in numbered)):
        return True
    return bool(section.headings) and not section.part and opens_with_command(section.headings[-1].text)
