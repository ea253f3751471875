"""The steps in a Recipe's or HowTo's instructions, which may be items, strings, or one string for all."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

from bs4 import Tag

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import MAX_STEPS
from stepgraph.core.sentences import numbered_parts
from stepgraph.readers.blocks.html import blocks_of
from stepgraph.readers.blocks.markdown import text_blocks
from stepgraph.readers.blocks.marks import STEP_WORDS, read_marks
from stepgraph.readers.blocks.tree import Block
from stepgraph.readers.howto.cues import opens_with_work
from stepgraph.readers.howto.headings import part_named
from stepgraph.readers.howto.left_out import LeftOut
from stepgraph.readers.howto.reading import read_howto
from stepgraph.readers.markup import image_source, one_line, walk
from stepgraph.readers.page import Fields, dig, is_video_file, listed, objects
from stepgraph.readers.prose import plain, text_or_markup
from stepgraph.readers.schema_org.choice import instructions_of
from stepgraph.readers.schema_org.json_ld import MAX_DEPTH, types_of
from stepgraph.readers.schema_org.values import Values

_MAX_COPIES = 4
_MAX_STRING_CHARACTERS = 200_000
_MEDIA_KEYS = ("image", "beforemedia", "duringmedia", "aftermedia")
# Where a site has stripped the tags between paragraphs, or joined them with commas, no space is left.
_LOST_BREAK = re.compile(r"(?:(?<=[a-zà-ÿ0-9)][.!])|(?<=°[CF]\.))(?:, ?)?(?=[A-ZÀ-Þ][a-zà-ÿ]+[ ,-])")
_NUMBER_IN_TEXT = (
    rf"(?:^|(?<=[\s.]))(?:(?![a-zé])(?i:{STEP_WORDS}) |(?=\d+[.):、](?!\d)))"
    r"(\d{1,3})\b(?: ?[.):、]| [-\u2013])?"
)
_MARKDOWN = re.compile(r"\*\*([^*]++)\*\*|(?<!!)\[([^\[\]]++)\]\([^()\s]++\)")


class Instructions:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.left_out: list[LeftOut] = []
        self.visited: set[int] = set()

    def steps(self, recipe: Fields) -> list[Fields]:
        found = self._steps(instructions_of(recipe), None, 0, is_all=True)
        # One step over the limit is enough for validation to reject the procedure.
        steps = list(islice((step for step in found if step["text"]), _MAX_COPIES * MAX_STEPS + 1))
        texts = [step["text"] for step in steps]
        return _without_marks(self.values.once(steps, texts, is_markup="@element" in recipe))

    def _steps(self, value: Any, section: str | None, depth: int, is_all: bool) -> Iterator[Fields]:
        """Yield a value's steps. `is_all` says that it is the whole of the instructions."""
        if depth > MAX_DEPTH:
            raise StepgraphError(f"the steps are nested over {MAX_DEPTH} deep")
        items = self.values.items(value)
        for item in items:
            if isinstance(item, str | Tag):
                yield from self._text(item, section, may_be_several=len(items) == 1 or _is_list(item))
            elif isinstance(item, dict) and id(item) not in self.visited:  # References can form a cycle.
                self.visited.add(id(item))
                yield from self._item(item, section, depth, is_all and len(items) == 1)

    def _item(self, item: Fields, section: str | None, depth: int, is_all: bool) -> Iterator[Fields]:
        name, kinds = plain(item.get("name")), types_of(item)
        children = self.values.items(instructions_of(item) or item.get("item"))
        parts = [part for part in objects(children) if types_of(part) & {"howtodirection", "howtotip"}]
        own_text = item.get("text") or item.get("instruction")
        if "howtosection" in kinds or (children and not ("howtostep" in kinds and (parts or own_text))):
            heading = name.rstrip(":") if "listitem" not in kinds else ""
            yield from self._steps(children or own_text, heading or section, depth + 1, is_all)
            return
        texts = [plain(own_text)] if own_text else []
        texts += [text for part in parts if (text := plain(part.get("text"))) not in "".join(texts[:1])]
        source = (own_text if len(texts) == 1 else None) or " ".join(texts)
        source = source or item.get("description") or item.get("name") or item.get("@element")
        media = self.values.items([node.get(key) for node in (item, *parts) for key in _MEDIA_KEYS])
        clips = [medium for medium in media if self._is_clip(medium)]
        fields = {
            "images": self.values.urls([medium for medium in media if not self._is_clip(medium)]),
            "videos": self.values.videos([item.get("video"), clips]),
            "is_tip": "howtotip" in kinds,
            "starts_section": plain(item.get("title")),  # This is how Mealie marks one.
        }
        source = source[0] if len(listed(source)) == 1 and isinstance(source, list) else source
        text_or_tag = source if isinstance(source, str | Tag) else plain(source)
        for step in self._text(text_or_tag, section, may_be_several=is_all):
            yield step | fields | {"images": fields["images"] or step["images"]}
            fields = {"images": []}

    def _is_clip(self, medium: Any) -> bool:
        is_typed = isinstance(medium, dict) and "videoobject" in types_of(medium)
        return is_typed or bool(dig(medium, "embedurl")) or any(map(is_video_file, self.values.urls(medium)))

    def _text(self, value: str | Tag, section: str | None, may_be_several: bool) -> Iterator[Fields]:
        source = text_or_markup(value) if isinstance(value, str) else value
        text = plain(source) if isinstance(source, Tag) else one_line(source)
        is_markdown = bool(self.values.page.json)  # That is how recipe managers keep their text.
        if not (may_be_several or len(_numbered(text)) > 2):
            text = _MARKDOWN.sub(lambda match: match[1] or match[2], text) if is_markdown else text
            text = f"## {text}" if isinstance(source, Tag) and _is_only_heading(source) else text
            shown = walk(source) if isinstance(source, Tag) else ()
            images = [image_source(tag) for tag in shown if isinstance(tag, Tag) and tag.name == "img"]
            yield {"text": text, "section": section, "images": self.values.page.links(images)}
            return
        blocks = (
            blocks_of(source) if isinstance(source, Tag) else text_blocks(_with_breaks(source), is_markdown)
        )
        howto = read_howto(blocks, part="steps")
        if not howto.steps and len(blocks) == 1:  # The markup calls it a step, whatever it looks like.
            yield {"text": text, "section": section, "images": []}
            return
        self.left_out += [run._replace(first_line=0, last_line=0) for run in howto.left_out]
        for step in howto.step_fields:
            images = self.values.page.links(step["images"])
            yield step | {"section": step["section"] or section, "images": images}


def _is_list(value: str | Tag) -> bool:
    return isinstance(value, Tag) and (value.name in ("ol", "ul") or (value.name != "li" and bool(value.li)))


def _is_only_heading(markup: Tag) -> bool:
    blocks = blocks_of(markup)
    return [(b.kind, b.number) for b in blocks] == [("heading", None)] and not opens_with_work(blocks[0].text)


def _numbered(text: str) -> list[str]:
    """Return the parts of "1. Cut. 2. Fry.", or none if the text does not count up from 1."""
    opening, *parts = numbered_parts(text, _NUMBER_IN_TEXT, 1)
    return [] if opening else parts


def _with_breaks(text: str) -> str:
    """Put each step of a string that has lost its line breaks on a line of its own."""
    if len(text := text.strip()) > _MAX_STRING_CHARACTERS:
        raise StepgraphError(f"the instructions are over {_MAX_STRING_CHARACTERS:,} characters")
    parts = _numbered(text := text.replace("\\n", "\n"))
    if len(parts) > max(1, sum(part.rstrip(" ").endswith("\n") for part in parts) + 1):
        return "\n".join(
            f"{number}. {part.strip()}".replace("\n", "\n   ") for number, part in enumerate(parts, 1)
        )
    return text if "\n" in text else _LOST_BREAK.sub("\n\n", text.replace(" •", "\n•"))


def _without_marks(steps: list[Fields]) -> list[Fields]:
    """Take typed numbers and bullets off the steps, and make sections of the headings among them."""
    blocks = [Block("line", step["text"]) for step in steps]
    for block in blocks:
        read_marks(block)
    numbers = [block.number for block in blocks if block.number is not None]
    is_numbered = numbers[:1] == [1] or any(b == a + 1 for a, b in pairwise(numbers))
    kept: list[Fields] = []
    heading = group = None
    for position, (step, block) in enumerate(zip(steps, blocks, strict=True), 1):
        if step["section"] != group:
            heading, group = None, step["section"]
        heading = step.pop("starts_section", None) or heading
        text = block.text if block.number is None or is_numbered else step["text"]
        if step.pop("is_tip", False) and kept:
            kept[-1]["text"] += f" {text}"
        elif position < len(steps) and _is_heading(block):
            named = part_named(text)
            heading = None if named and named.is_general and named.part == "steps" else text.rstrip(": ")
        elif text:
            kept.append(step | {"text": text, "section": heading or group})
    return kept or steps  # If all of them look like marks, they are the text.


def _is_heading(block: Block) -> bool:
    text = block.text
    is_styled = (text.isupper() and text.isascii()) or text.startswith("For the ")
    is_label = text.endswith(":") or (is_styled and not block.is_sentence)
    return block.kind == "heading" or (is_label and 0 < block.words <= 5 and not opens_with_work(text))
