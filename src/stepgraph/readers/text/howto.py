"""A how-to as people type it: a title, perhaps a list of ingredients, and steps."""

import re
from collections import defaultdict
from dataclasses import replace

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import MAX_STEP_CHARACTERS, Procedure
from stepgraph.core.sentences import sentences
from stepgraph.core.validation import validate
from stepgraph.readers.text.blocks import Block, read_lines, unwrap

MAX_CHARACTERS = 200_000
MAX_LINES = 10_000

_PARTS = {
    "ingredients": r"ingredients?(?: list| for [^:]+)?|shopping list|supplies|materials"
    r"|(?:what )?you(?:.ll| will)? need",
    "things_needed": r"tools|equipment|things (?:you(?:.ll| will)? need|needed)",
    "steps": r"method|instructions?|directions?|steps|preparation|procedure|what to do"
    r"|how to make(?: it| them)?",
    "notes": r"(?:cook.s |recipe )?notes?|tips?(?: (?:and|&) \w+)?|nutrition(?: facts)?|warnings|variations",
}
_PART = re.compile(
    rf"\W*(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _PARTS.items())})"
    r"(?: \([^()]*\))?(?: ?[:-] ?(?P<rest>.*)|\W*)",
    re.IGNORECASE,
)
_ABOUT = re.compile(
    r"(?:serves|servings?|yields?|makes|(?:prep|preparation|cook|cooking|total)(?: time)?|time|ready in)\b"
    r":? (?:about )?\d"
    r"|(?:source|author|difficulty|from|by):|adapted from |https?://\S+$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[\d¼-¾⅐-⅞]|(?:a|an|one|two|three|four|half|pinch|handful|some|salt)\b", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n|[ -] .*\n){1,50})---\n")


def read_steps(text: str, name: str = "text", is_markdown: bool = False) -> Procedure:
    """Parse a typed how-to. `name` is the procedure's id, and appears in messages."""
    if len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_LINES:
        raise StepgraphError(f"{name}: the text is over {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines")
    if "\0" in text:
        raise StepgraphError(f"{name}: not UTF-8 text; save it as UTF-8")
    title = None
    if front_matter := _FRONT_MATTER.match(text := "\n".join(text.splitlines())):
        title = next((value.strip("\"' ") for value in re.findall(r"(?m)^title:(.*)", front_matter[1])), None)
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    blocks = [b for b in read_lines(text, is_markdown, name) if not _is_about(b)]
    if _has_title(blocks):
        title = re.sub(r"(?i)^(title|recipe): |:$", "", blocks.pop(0).text)
    parts = _parts(blocks, name)
    fields = {part: [b.text for b in parts[part] if _is_item(b)] for part in ("ingredients", "things_needed")}
    if not (steps := _steps(parts["steps"], name)):
        cause = (
            "only a list of ingredients; put `Method` above the steps" if fields["ingredients"] else "none"
        )
        raise StepgraphError(f"{name}: no steps: it has {cause}")
    return validate(Procedure, {"id": name, "title": title, "steps": steps, **fields}, name)


def _is_about(block: Block) -> bool:
    is_line_of_its_own = block.kind == "plain" and (block.after_gap or not block.text[:1].islower())
    return is_line_of_its_own and len(block.text.split()) <= 14 and bool(_ABOUT.match(block.text))


def _is_item(block: Block) -> bool:
    return block.kind != "heading" and bool(block.text) and not block.text.endswith(":")


def _has_title(blocks: list[Block]) -> bool:
    if len(blocks) < 2 or _PART.fullmatch((first := blocks[0]).text):
        return False
    if first.kind != "plain":
        return first.kind == "heading"
    second = blocks[1]
    if first.text.endswith(".") or len(first.text.split()) > 12:
        return False
    if second.kind != "plain" or _PART.fullmatch(second.text):
        return True
    # Among bare lines, a title is the one that is not like the rest.
    if second.after_gap and not all(block.after_gap for block in blocks):
        return True
    if _AMOUNT.match(second.text) and not second.is_sentence:
        return not first.text[:1].isdigit()
    is_whole = second.after_gap or second.text[:1].isupper()
    return is_whole and not first.is_sentence and 2 * sum(b.is_sentence for b in blocks) >= len(blocks) - 1


def _parts(blocks: list[Block], name: str) -> dict[str, list[Block]]:
    """Group the blocks into ingredients, steps and other parts, by heading or else by how the lines look."""
    parts: dict[str, list[Block]] = defaultdict(list)
    part = last_list = "opening"
    for block in blocks:
        if block.kind in ("plain", "heading") and (match := _PART.fullmatch(block.text)):
            named_part, rest = next(key for key in _PARTS if match[key]), match["rest"]
            if named_part == "ingredients" and parts["steps"] and parts["ingredients"]:
                raise StepgraphError(
                    f"{name}:{block.line}: a second list of ingredients; give one how-to a file"
                )
            if rest and named_part == "steps":
                parts[part := named_part] += read_lines("\n" * (block.line - 1) + rest, False, name)
            elif rest:
                parts[named_part] += [
                    replace(block, text=item) for item in re.split(r"[,;] ", rest.rstrip("."))
                ]
            else:
                part, last_list = named_part, last_list if named_part in ("notes", "steps") else named_part
            if rest and named_part != "notes" and part == "opening":
                parts["opening"].clear()  # What came before was an introduction.
        else:
            parts[part].append(block)
    if not parts["steps"]:
        list_blocks = parts[last_list]
        end = _end_of_list(list_blocks, is_named=last_list != "opening")
        list_items, parts["steps"] = list_blocks[:end], list_blocks[end:]
        parts["ingredients" if last_list == "opening" else last_list][:] = list_items + (
            parts["ingredients"] if last_list == "opening" else []
        )
    elif not parts["ingredients"]:
        parts["ingredients"] = [block for block in parts["opening"] if _is_ingredient(block)]
    parts["ingredients"] = [b for b in parts["ingredients"] if not (b.kind == "plain" and _is_prose(b))]
    return parts


def _is_prose(block: Block) -> bool:
    return block.is_sentence and not block.text[:1].isdigit() and len(block.text.split()) > 4


def _is_ingredient(block: Block) -> bool:
    return not _is_prose(block) and (block.kind == "bullet" or bool(_AMOUNT.match(block.text)))


def _end_of_list(blocks: list[Block], is_named: bool) -> int:
    """Return the index at which steps with no heading begin.

    `is_named` says that a heading has announced a list before them.
    """
    groups: list[list[Block]] = []
    for above, block in zip([None, *blocks], blocks, strict=False):
        is_loose_list = above and above.after_gap and block.kind != "plain" and len(groups[-1]) == 1
        if (
            not above
            or above.kind != block.kind
            or block.number == 1
            or (block.after_gap and not is_loose_list)
        ) or (_opens_a_sentence(block) and not above.is_sentence and _looks_listed(groups[-1])):
            groups.append([])
        groups[-1].append(block)
    end = position = 0
    for number, group in enumerate(groups):
        position += len(group)
        following = [block for later_group in groups[number + 1 : number + 4] for block in later_group]
        is_short = not any(block.is_sentence for block in group) and group[0].kind != "number"
        leads_to_steps = any(b.kind == "number" or b.is_sentence for b in following) and len(group) > 1
        if not any(map(_is_item, group)) and group[0].kind != "number":
            continue
        if _looks_listed(group) or (is_named and not end) or (is_short and leads_to_steps):
            end = position
        elif end or group[0].kind != "plain" or number > 1:  # A paragraph or two may introduce the list.
            break
    return end


def _opens_a_sentence(block: Block) -> bool:
    return block.text[:1].isupper() and (block.is_sentence or len(block.text.split()) >= 8)


def _looks_listed(group: list[Block]) -> bool:
    group = group[-50:]  # The check is repeated as a group grows, so its cost is capped.
    amounts = sum(bool(_AMOUNT.match(block.text)) and not block.is_sentence for block in group)
    return 2 * amounts >= len(group)


def _steps(blocks: list[Block], name: str) -> list[dict[str, object]]:
    kinds = {block.kind for block in blocks}
    marker = "number" if "number" in kinds else "bullet" if "bullet" in kinds else "plain"
    if marker == "bullet" and sum(b.kind == "plain" and b.after_gap and b.is_sentence for b in blocks) > 2:
        marker = "plain"  # The steps are paragraphs, and one of them holds a list.
    blocks = unwrap(blocks) if marker == "plain" else blocks
    indent = min((block.indent for block in blocks if block.kind == marker), default=0)
    last = max((n for n, block in enumerate(blocks) if block.kind == marker), default=0)
    steps: list[tuple[str | None, Block]] = []
    section, is_open, takes_paragraphs = None, False, False
    for n, block in enumerate(blocks):
        starts = block.kind == marker and (marker == "number" or block.indent < indent + 2)
        if block.kind == "heading" or (n < last and _announces(block, blocks[n - 1], blocks[n + 1], marker)):
            section, is_open = block.text.rstrip(":"), False
        elif starts and (block.text or marker != "plain"):
            steps.append((section, block))
            is_open, takes_paragraphs = True, block.is_title or not block.text
        elif is_open and (
            n < last or takes_paragraphs or not block.after_gap or block.indent > indent or not block.text
        ):
            if (step := steps[-1][1]).is_title and block.text:
                steps[-1], step.text, step.is_title = (step.text or section, step), "", False
            step.extend(block)
        elif block.text:
            say(f"warning: {name}:{block.line}: left out, as it is not in the list of steps")
    if marker == "plain" and len(steps) == 1 and len(steps[0][1].text) <= MAX_STEP_CHARACTERS:
        steps = [(section, replace(steps[0][1], text=sentence)) for sentence in sentences(steps[0][1].text)]
    return [{"text": b.text, "section": heading, "images": b.images} for heading, b in steps if b.text]


def _announces(block: Block, above: Block, below: Block, marker: str) -> bool:
    """Return whether a plain line is really a heading, such as "For the sauce:"."""
    if block.kind != "plain" or not 0 < len(block.text.split()) <= 5 or block.is_sentence:
        return False
    if marker == "plain":
        return below.kind == "plain" and (
            block.text.endswith(":") or (block.text.isupper() and below.is_sentence)
        )
    is_apart = block.after_gap or above.is_sentence
    is_body = above.kind == "number" and (above.is_title or not above.text)
    return below.kind == marker and is_apart and not is_body
