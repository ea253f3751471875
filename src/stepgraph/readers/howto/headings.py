"""Which part of a how-to a heading announces, and which plain lines are really headings."""

import re
from typing import Literal, NamedTuple

from stepgraph.readers.blocks.marks import read_marks, run_in_items
from stepgraph.readers.blocks.tree import COMPONENT_LEVEL, LABEL_LEVEL, PART_LEVEL, Block
from stepgraph.readers.howto.cues import asks_for_work, has_amount, is_detail, opens_with_work

Part = Literal["ingredients", "things_needed", "steps", "notes"]

_NAMES: dict[Part, str] = {
    "ingredients": r"ingredi[ea]nts?(?: list| needed| you(?:.ll| will)? need)?"
    r"|(?:shopping|components?|parts|materials?|supply) list"
    r"|supplies|materials(?: needed)?|components|parts|bill of materials|(?:what )?you(?:.ll| will)? need"
    r"|ingrédients|ingredient[ei]s?|ingredi[eë]nten|zutaten",
    "things_needed": r"(?:(?:materials|supplies|parts) (?:and|&) )?(?:tools|equipment|utensils|cookware)"
    r"(?: (?:and|&) \w+| needed| required| used)?|things (?:you(?:.ll| will)? need|needed)",
    "steps": r"(?:the )?(?:step.by.step )?(?:methods?|instructions?|directions?|steps|preparation|procedure"
    r"|process)|what to do|how to(?: (?:make|cook|do)(?: it| them)?)?|here.s how|how it.s made"
    r"|construction"
    r"|pr[eé]paration|preparaci[oó]n|zubereitung|bereiding|preparazione|procedimento|modo de preparo",
    "notes": r"(?:(?:cook|chef|baker).?s.? |recipe |pro |top |side ?|final )?(?:notes?|tips?|hints?)"
    r"(?:, \w+,?)?(?: (?:and|&) \w+)?|n\.?b|(?:warnings?|cautions?)(?: (?:and|&) \w+)?"
    r"|nutrition(?:al)?(?: facts| info\w*)?|variations?|variants?|substitut\w+|alternatives|storage"
    r"|see also|related(?: \w+)?|(?:external |useful )?links|further reading|references?|sources?|credits?"
    r"|acknowledge?ments|contribut\w+|licen[cs]e|footnotes?|faqs?|frequently asked questions|troubleshooting"
    r"|what.s next|next steps|comments|reviews|leave a (?:reply|comment)|share this|changelog|history"
    r"|intro(?:duction)?|about(?: the author| me| this \w+)?|info|background|description|overview|summary"
    r"|tl;?dr|(?:table of )?contents|serv(?:ed?|ing) (?:with|suggestions?|ideas)|goes well with"
    r"|you (?:may|might) also like|more recipes|tags|glossary|videos?",
}
_ANY_NAME = "|".join(f"(?P<{part}>{words})" for part, words in _NAMES.items())
_NAME = re.compile(rf"\W*(?:{_ANY_NAME})(?: \([^()]*\))?\W*", re.IGNORECASE)
_RUN_IN = re.compile(
    rf"\W*(?:{_ANY_NAME})(?: \([^()]*\))?(?: ?:| [-\u2013\u2014]) ?(?P<rest>\S.*)", re.IGNORECASE
)
_QUALIFIED = re.compile(
    rf"\W*(?:(?P<before>(?:[\w'&-]+ ){{1,3}}?))??(?:{_ANY_NAME})"
    r"(?:(?: for| to| on(?<=note on)|:| [-\u2013\u2014]) (?P<after>.{1,60}?)| (?P<count>#?\d+\b.{0,60}?))?"
    r"(?: \([^()]*\))?\W*",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    r"(?:the|cooking|baking|assembly|build|basic|main|custom|general|detailed|recipe|full) "
)


class Named(NamedTuple):
    part: Part
    is_general: bool  # False if the heading also names a component, as "Method for the sauce" does


def part_named(text: str) -> Named | None:
    """Return the part that a heading's words announce, if any."""
    if len(text) > 100:
        return None
    if match := _NAME.fullmatch(text):
        return Named(_part_of(match), True)
    if re.match(r"how to (?:make|cook|bake|build|prepare) ", text, re.IGNORECASE):
        return Named("steps", True)
    if not (match := _QUALIFIED.fullmatch(text)) or opens_with_work(text):
        return None
    part, before = _part_of(match), (match["before"] or "").lower()
    if part == "notes" and match["count"] and not re.match("tip|note|variation", match[part], re.IGNORECASE):
        return None  # "About 2 cups" is an amount.
    if before.startswith(("for ", "in ", "after ", "before ", "here ")):
        return None
    if before and not re.search(
        "ingredient|instruction|direction|method|steps|note|tip|tools", match[part], re.I
    ):
        return None  # Only the commonest names keep their meaning at the end of a phrase.
    return Named(part, not (match["after"] or match["count"] or _GENERAL.sub("", before)))


def _part_of(match: re.Match[str]) -> Part:
    return next(part for part in _NAMES if match[part])


def with_headings(blocks: list[Block]) -> list[Block]:
    """Return the blocks with each line that serves as a heading made one, and each run-in note an aside."""
    blocks = [piece for block in blocks for piece in _without_run_in_heading(block)]
    for above, block, below in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        named = part_named(block.text) if block.kind in ("line", "heading") else None
        if is_detail(block.text):
            continue
        if block.kind == "heading" and block.level == LABEL_LEVEL and _leads_into_things(block, below):
            block.kind, block.level = "line", 0
        elif block.kind == "line" and named and _stands_alone(block, named):
            block.kind, block.level = "heading", PART_LEVEL
        elif block.kind == "heading" and named and (named.is_general or block.number is None):
            block.level, block.number = min(block.level, PART_LEVEL), None
        elif block.kind == "line" and below and _is_label(block, above, below):
            block.kind, block.level = "heading", LABEL_LEVEL
        # A label directly above "Ingredients" or "Method" names the component that they belong to.
        is_under_label = above and above.kind == "heading" and above.level == LABEL_LEVEL
        if above and is_under_label and block.kind == "heading" and block.level == PART_LEVEL:
            above.level = COMPONENT_LEVEL
    return blocks


def _leads_into_things(label: Block, below: Block | None) -> bool:
    """Return whether a label is a step whose objects follow, as "Combine in a bowl:" is."""
    is_open = (
        label.text.endswith(":") and label.number is None and below is not None and below.kind != "heading"
    )
    has_objects = asks_for_work(label.text) or label.text.lower().endswith((" in:", " into:", " with:"))
    return is_open and has_objects and not asks_for_work(below.text if below else "")


def _stands_alone(line: Block, named: Named) -> bool:
    if _NAME.fullmatch(line.text):
        return line.after_gap or not line.text[0].islower() or line.text.endswith(":")
    return not line.is_sentence and (line.text.endswith(":") or line.text.isupper() or line.after_gap)


def _without_run_in_heading(block: Block) -> list[Block]:
    """Split a line such as "Ingredients: flour, salt" into a heading and what follows it."""
    if block.kind != "line" or not (match := _RUN_IN.fullmatch(block.text)) or is_detail(block.text):
        return [block]
    part, rest = _part_of(match), match["rest"]
    if part == "notes":
        return [
            Block("aside", line=block.line, indent=block.indent, after_gap=block.after_gap, children=[block])
        ]
    heading = Block("heading", match[part], block.line, level=PART_LEVEL, images=block.images)
    if part == "steps":
        read_marks(first := Block("line", rest, block.line))
        return [heading, *run_in_items(first)]
    names = re.split(r"[,;] (?![^()]{0,60}\))", rest.rstrip("."))
    return [heading, *(Block("item", name, block.line, after_gap=False) for name in names)]


def _is_label(block: Block, above: Block | None, below: Block) -> bool:
    """Return whether a line such as "For the sauce:" or "FILLING" heads what follows it."""
    text = block.text
    if not 0 < block.words <= 6 or len(text) > 50 or block.is_sentence or is_detail(text):
        return False
    if below.kind in ("code", "row", "rule") or (below.kind == "heading" and not part_named(below.text)):
        return False
    if above and above.number is not None and (above.kind == "heading" or not above.text):
        return False  # It is the text of that step.
    is_apart = (
        block.after_gap or not above or above.kind == "heading" or above.whole_text.endswith((".", "!"))
    )
    if text.endswith(":"):
        return not _leads_into_things(block, below) and (is_apart or not text[0].islower())
    if text.lower().startswith(("for the ", "to make the ")):
        return is_apart or not text[0].islower()
    if asks_for_work(text) or has_amount(text) or text[0].islower() or text[-1] in ",;":
        return False
    if above and above.kind == "line" and has_amount(above.text) and not above.is_sentence:
        return False  # It is the next ingredient.
    if below.kind == "item":
        return is_apart or below.indent > block.indent or bool(above and above.indent > block.indent)
    if part_named(below.text) or (text.isupper() and has_amount(below.text)):
        return is_apart
    return is_apart and (below.is_sentence or below.words > 6) and (text.isupper() or block.words <= 3)
