"""Cooklang, whose marks name each step's ingredients and cookware: https://cooklang.org/docs/spec/"""

import re
from itertools import groupby
from typing import Any

from stepgraph.readers.howto.left_out import LeftOut

_NAME = r"[^\s{}@#~][^{}@#~\n.,;:!?]{0,80}?|\.\.?/[^{}@#~\n]{1,120}?"
_MARK = re.compile(
    r"\\(?P<escaped>.)"
    r"|(?<![\w.])(?P<sign>[@#~])(?P<modifiers>[@&?+-]*+)(?:\([=~\d]{1,5}\))?"
    rf"(?:(?P<name>{_NAME})?\{{(?P<amount>[^{{}}\n]{{0,80}})\}}|(?P<word>[^\W\d][\w'-]*+))"
    r"(?:\((?P<preparation>[^()\n]{0,120})\))?"
)
_BRACED = re.compile(r"(?<!\S)[@#][^\s{}@#~][^{}@#~\n.,;:!?]{0,40}\{[^{}\n]{0,40}\}|~\w*\{[\d/. ]+%\w+\}")
_COMMENT = re.compile(r"\[-(?:(?!\[-|-\]).)*+-\]|(?<![\\-])--(?!-)[^\n]*", re.DOTALL)


def is_cooklang(text: str, is_markdown: bool) -> bool:
    """Return whether a text has Cooklang's marks. Code may look like them, so in Markdown it takes a unit."""
    return "```" not in text and any("%" in mark or not is_markdown for mark in _BRACED.findall(text))


def read_cooklang(text: str) -> tuple[dict[str, Any], dict[str, Any], list[LeftOut]]:
    """Return a recipe's `>>` metadata, its fields, and its notes. A step is a paragraph."""
    text = _COMMENT.sub(lambda comment: "\0" + "\n\0" * comment[0].count("\n"), text)
    numbered = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip() != "\0"]
    lines = [(n, " ".join(line.replace("\0", "").split()).removesuffix("\\")) for n, line in numbered]
    metadata: dict[str, Any] = {}
    fields: dict[str, Any] = {"steps": [], "ingredients": [], "things_needed": []}
    notes, section = [], None
    for kind, group in groupby(lines, lambda line: _kind(line[1])):
        numbers, texts = zip(*group, strict=True)
        if kind == ">>":
            pairs = (line[2:].partition(":") for line in texts)
            metadata |= {key.strip(): value.strip() for key, _, value in pairs}
        elif kind == ">":
            notes.append(LeftOut("notes", [line[1:].strip() for line in texts], numbers[0], numbers[-1]))
        elif kind == "# " and not (fields["steps"] or "title" in metadata):
            metadata["title"] = " ".join(line.strip("# ") for line in texts)  # as a note in Markdown has it
        elif kind in ("=", "# ", "## "):
            section = " ".join(line.strip("=# ") for line in texts) or None
        elif kind == "step":
            fields["steps"].append(_step(" ".join(texts), fields) | {"section": section})
    if any(step["entities"] for step in fields["steps"]):
        fields["origins"] = {"entities": "human"}
    return metadata, fields, notes


def _kind(line: str) -> str:
    return next(
        (mark for mark in (">>", ">", "=", "# ", "## ") if line.startswith(mark)), "step" if line else ""
    )


def _step(source: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Return a step with its marks written out as words, and add what they name to the recipe's lists."""
    text, position, entities = "", 0, []
    for mark in _MARK.finditer(source):
        text, position = text + source[position : mark.start()], mark.end()
        name = (mark["name"] or mark["word"] or "").strip()
        amount = " ".join(re.sub(r"^=|\*(?=%|$)|%", " ", (mark["amount"] or "").strip()).split())
        if mark["escaped"] or mark["sign"] == "~" or not name:
            text += mark["escaped"] or amount or name
            continue
        name, _, alias = name.rpartition("/")[2].partition("|") if name[0] == "." else name.partition("|")
        amount, preparation = (
            amount and f"{amount} ",
            f" ({mark['preparation']})" if mark["preparation"] else "",
        )
        text += amount
        entities.append({"start": len(text), "end": len(text) + len(alias or name)})
        text += (alias or name) + preparation
        if "&" not in mark["modifiers"]:
            things = fields["ingredients" if mark["sign"] == "@" else "things_needed"]
            if amount or name not in things[-200:]:
                things.append(amount + name + preparation)
    # A step with no marks may still name things, so it counts as not labelled.
    return {"text": text + source[position:], "entities": entities or None}
