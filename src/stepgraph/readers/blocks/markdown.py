"""Markdown and plain text as blocks: a CommonMark parser renders them, and the HTML is read as a page is."""

import re
import textwrap
from collections.abc import Iterator
from html import escape

from bs4.builder import HTMLTreeBuilder
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin

from stepgraph.core.errors import StepgraphError
from stepgraph.readers.blocks.dialects import dialects_plugin, without_templates
from stepgraph.readers.blocks.html import blocks_of
from stepgraph.readers.blocks.tree import MAX_DEPTH, Block, ends_sentence
from stepgraph.readers.markup import BLOCKS, UNSEEN, soup_of

_MAX_LEVEL = 2 * MAX_DEPTH  # A list and its item are a level each.
_TIMES = "\ufdd0"  # This noncharacter is in no text. It keeps 2*3*4 from being read as emphasis.
_ELEMENTS = {*BLOCKS, *(HTMLTreeBuilder.DEFAULT_EMPTY_ELEMENT_TAGS or ())} | set(
    "a abbr b big body center cite code del em font html i ins kbd mark picture q s small span strike strong "
    "sub sup tbody thead time tt u".split()
)
_OPENING_TAGS = {"a": "<a href>", "strong": "<strong>", "s": "<s>"}  # Other inline marks change no meaning.
_TAG_NAME = re.compile(r"</?(\w+)")
_PROSE = re.compile(r"[-*+•<] ?\S|[\d¼-¾]|[A-Z][a-z]+ .*(?:[a-z)][.!:]|(?: [a-z,]+){5})$")


def _keep_extra_cells(state: StateCore) -> None:
    """Add the cells past a table's last column to that column, since the parser would drop them."""
    lines, row = state.src.split("\n"), list[Token]()
    for token in state.tokens:
        if token.type == "tr_open":
            row = []
        elif token.type == "inline":
            row.append(token)
        elif token.type == "tr_close" and row[-1].map:
            cells = escapedSplit(lines[row[-1].map[0]].lstrip("> \t").removeprefix("|"))
            row[-1].content = " ".join([row[-1].content, *cells[len(row) :]])


def _known_html_block(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Read a block of HTML, unless it starts with the author's own text in brackets, such as <your name>."""
    start = state.bMarks[line] + state.tShift[line]
    tag = _TAG_NAME.match(state.src, start)
    return not (tag and tag[1].lower() not in _ELEMENTS | UNSEEN) and html_block(state, line, end, silent)


def _parser(is_markdown: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_LEVEL + 2}).enable("table")
    parser.core.ruler.after("block", "extra_cells", _keep_extra_cells)
    if is_markdown:
        parser.block.ruler.at(
            "html_block", _known_html_block, {"alt": ["paragraph", "reference", "blockquote"]}
        )
        parser.enable("strikethrough").use(dialects_plugin).use(admon_plugin)
        return parser.use(footnote_plugin, inline=False, move_to_end=False)
    # In plain text, brackets, angle brackets, backslashes and indentation mean only themselves.
    literal = "code html_block reference html_inline link image autolink backticks escape entity"
    return parser.disable(literal.split())


_PARSERS = {is_markdown: _parser(is_markdown) for is_markdown in (False, True)}


def text_blocks(text: str, is_markdown: bool) -> list[Block]:
    text = re.sub(r"(?<=\d)\*(?=\d)", _TIMES, textwrap.dedent("\n".join(text.splitlines())))
    # In plain text a row of tildes underlines a heading, where CommonMark would start a piece of code.
    text = without_templates(text) if is_markdown else re.sub(r"(?m)^~{3,}(?= *$)", "===", text)
    html = "".join(_Renderer(text, _PARSERS[is_markdown]).render(text))
    return blocks_of(soup_of(html.replace(_TIMES, "*")))


class _Renderer:
    """Writes HTML in which each block says where it stood in the source."""

    def __init__(self, text: str, parser: MarkdownIt) -> None:
        self.lines, self.parser = text.expandtabs(4).split("\n"), parser
        self.open_notes = 0

    def render(self, text: str, first_line: int = 0) -> Iterator[str]:
        tokens = self.parser.parse(text)
        if any(token.level > _MAX_LEVEL for token in tokens):
            raise StepgraphError(f"the lists or quotations are nested over {MAX_DEPTH} deep")
        for before, token in zip([None, *tokens], tokens, strict=False):
            line = first_line + (token.map[0] if token.map else 0)
            if token.type == "inline":
                yield from self._inline(token, before, line)
            elif token.type == "code_block" and _is_indented_text(token.content) and not first_line:
                yield from self.render(token.content, line)
            elif token.type == "fence" and _is_fenced_text(token, before) and not first_line:
                yield from self.render(token.content, line + 1)
            elif token.type in ("code_block", "fence"):
                yield f"<pre{self._place(line)}>{escape(token.content)}</pre>"
            elif token.type == "html_block":
                yield f"<p{self._place(line)}></p>{token.content}"
            elif token.type.startswith(("note_", "admonition_", "footnote_reference_")):
                yield self._note(token, line)
            elif token.nesting < 0:
                yield f"</{token.tag}>"
            elif token.tag and token.type != "heading_open":
                number = f' value="{token.info}"' if token.tag == "li" and token.info else ""
                yield f"<{token.tag}{number}{self._place(line, token.tag) if token.map else ''}>"

    def _place(self, line: int, tag: str = "") -> str:
        source = self.lines[min(line, len(self.lines) - 1)]
        indent = len(source) - len(source.lstrip(" \xa0" if tag == "blockquote" else " \xa0>"))
        is_tight = 0 < line < len(self.lines) and self.lines[line - 1].strip(" \xa0>")
        tight = " data-source-tight" if is_tight else ""
        return f' data-source-line="{line + 1}" data-source-indent="{indent}"{tight}'

    def _note(self, token: Token, line: int) -> str:
        if "title" in token.type:
            return ""
        if token.type.endswith("_open"):
            self.open_notes += 1
            title = token.content if token.type == "note_open" else ""
            return f"<aside{self._place(line)}><h6>{title}</h6>"
        was_open, self.open_notes = self.open_notes, max(self.open_notes - 1, 0)
        return "</aside>" if was_open else ""

    def _inline(self, token: Token, parent: Token | None, line: int) -> Iterator[str]:
        lines = [""]
        for child in token.children or []:
            if child.type in ("softbreak", "hardbreak"):
                lines.append("")
            else:
                lines[-1] += _inline_html(child)
        heading = parent if parent and parent.type == "heading_open" else None
        # An underline makes a heading of the last line alone. Under a sentence, it is a rule.
        is_rule = heading and heading.markup == "-" and (ends_sentence(token.content) or _is_wrapped(lines))
        for number, html in enumerate(lines, line):
            if heading and not is_rule and number == line + len(lines) - 1:
                yield f"<{heading.tag}{self._place(number)}>{html}"
            elif number > line or heading:
                yield f"<br{self._place(number)}>{html}"
            else:
                yield html
        yield "<hr>" if is_rule else ""


def _is_wrapped(lines: list[str]) -> bool:
    return len(lines) > 1 and not lines[-1][:1].isupper()


def _is_indented_text(code: str) -> bool:
    """Return whether what CommonMark takes for code is a list or prose that someone has indented."""
    lines = [line.strip() for line in code.splitlines() if line.strip()]
    return bool(_PROSE.match(lines[0])) or 2 * sum(bool(_PROSE.match(line)) for line in lines) > len(lines)


def _is_fenced_text(fence: Token, before: Token | None) -> bool:
    """Return whether a fence that no step leads into holds prose, as when a recipe is pasted into one."""
    lines = [line.strip() for line in fence.content.splitlines() if line.strip()]
    is_alone = before is None or before.type == "heading_close"
    is_plain = fence.info.strip() in ("", "text", "txt", "md", "markdown")
    return is_alone and is_plain and 2 * sum(bool(_PROSE.match(line)) for line in lines) > len(lines)


def _inline_html(token: Token) -> str:
    if token.type == "image":
        return f'<img src="{escape(str(token.attrs["src"]))}">'
    if token.type == "html_inline":
        name = _TAG_NAME.match(token.content)
        if name and name[1].lower() not in _ELEMENTS:
            # A component's tag is dropped. Anything else, such as <your name>, is the author's text.
            is_markup = name[1].lower() in UNSEEN or re.match(
                r"</|<[A-Z][a-z]+(?:/?>| .*[=/])", token.content
            )
            return "" if is_markup else escape(token.content)
        return token.content
    if token.tag in _OPENING_TAGS:
        return f"</{token.tag}>" if token.nesting < 0 else _OPENING_TAGS[token.tag]
    return escape(token.content, quote=False)
