"""Rules for markdown-it that read what Obsidian, MDX and site generators add to Markdown."""

import re
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_NOTES = "note|tip|warning|hint|caution|info|important|callout|admonition|notice|alert|danger|fixme|comment"
# Each of these stands on a line of its own: <Note>, :::tip, {% hint %} and {{< note >}}, and their ends.
_NOTE_START = re.compile(
    rf"<(?:{_NOTES})(?: [^<>]*)?(?<!/)>|:::+ ?\{{?(?:{_NOTES})\b.*"
    rf"|\{{(?:%|\{{[<%]) ?(?:{_NOTES})\b[^{{}}]*\}}+",
    re.IGNORECASE,
)
_NOTE_END = re.compile(
    rf"</(?:{_NOTES})>|:::+|\{{(?:% ?end|\{{[<%] ?/ ?)(?:{_NOTES})\b[^{{}}]*\}}+", re.IGNORECASE
)
# A component such as <Steps> only wraps Markdown, which CommonMark would take for raw HTML.
_WRAPPER = re.compile(
    r"</?(?:[A-Z][a-z]\w*|center)(?: [^<>]*)?>|:::+ ?\S.*|\{:[^{}]*\}|import .* from ['\"].*"
)
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]|\n]{1,300}?)(?:\\?\|([^\[\]\n]{0,300}))?\]\](?!\()")
_PHOTO = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|bmp|tiff?|hei[cf])$", re.IGNORECASE)
_SILENT = re.compile(r"\{[:#][^{}\n]{0,200}\}|\^[\w-]{4,}$", re.MULTILINE)
_CODE = r"(?P<code>^ {0,7}```(?:(?!^ {0,7}```).)*+^ {0,7}```|`[^`\n]++`)"
_TEMPLATE = re.compile(
    rf"{_CODE}|(?<!\d)%%(?:(?!%%).)*+%%|(?<![=\w])==(?P<highlight>[^=\s][^=\n]*+)(?<! )==(?!=)"
    r"|\{(?:%|\{[<%])(?P<tag>(?:(?!\{[%{]|[%>]\}).)*+)[%>]\}+",
    re.DOTALL | re.MULTILINE,
)
_TAG_TEXT = re.compile(r'\b(title|content|text|caption)="((?:\\.|[^"\\])*+)"', re.DOTALL)
_TAG_PHOTO = re.compile(r'!\[[^\[\]]*+\]\([^()]*+\)|\b(?:src|image|url|file)="([^"]++)"')
_ONE_LINE_NOTE = re.compile(rf"^( *)<({_NOTES})>(.+)</\2> *$", re.MULTILINE | re.IGNORECASE)
_SPACED_PHOTO = re.compile(r"(!\[[^\[\]\n]*+\])\(([^()<>\"\s]++ [^()<>\"\n]{0,200}\.\w{3,4})\)")
_CALLOUT = re.compile(r"^([ \t]*+>[> \t]*+)\[![\w-]+\][+-]?", re.MULTILINE)


def without_templates(text: str) -> str:
    """Replace template tags, comments, highlights and callout marks by the Markdown that they stand for.

    These may span blank lines, so they go before the parser. Every line keeps its number.
    """

    def replaced(match: re.Match[str]) -> str:
        whole, tag = match[0], match["tag"] or ""
        if match["code"] or _NOTE_START.fullmatch(whole) or _NOTE_END.fullmatch(whole):
            return whole
        if match["highlight"]:
            return match["highlight"]
        photos = (f"![](<{m[1]}>)" if m[1] else m[0] for m in _TAG_PHOTO.finditer(tag))
        shown = [photo for photo in photos if _PHOTO.search(photo.rstrip(">)"))]
        if words := [
            " ".join(value.split()).replace('\\"', '"') for _, value in _TAG_TEXT.findall(tag) if value
        ]:
            shown.insert(0, "> " + ": ".join(words))
        return " ".join(shown) + "\n" * whole.count("\n")

    text = _ONE_LINE_NOTE.sub(r"\1> \3", _TEMPLATE.sub(replaced, text))
    return _SPACED_PHOTO.sub(r"\1(<\2>)", _CALLOUT.sub(r"\1", text))


def dialects_plugin(parser: MarkdownIt) -> None:
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("code", "container", _container, {"alt": interrupts})
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    parser.inline.ruler.before("link", "silent_mark", _silent_mark)


def _container(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Read a line that opens or closes a note or a wrapper. The Markdown between them is parsed as usual."""
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()
    if _NOTE_START.fullmatch(text):
        title = re.search(r'title="([^"]*)"|^:::+ ?\w+[ \[]([^\]]*)', text)
        kind, content = "note_open", escape(title[1] or title[2] or "") if title else ""
    elif _NOTE_END.fullmatch(text):
        kind, content = "note_close", ""
    elif _WRAPPER.fullmatch(text):
        kind, content = "wrapper", ""
    else:
        return False
    if not silent:
        token = state.push(kind, "", 0)
        token.map, token.content, state.line = [line, line + 1], content, line + 1
    return True


def _wiki_link(state: StateInline, silent: bool) -> bool:
    """Read [[note]] and [[note|words]] as their words, and ![[photo.jpg|300]] as an image."""
    if not (link := _WIKI_LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        target = link[2].strip()
        if link[1] and _PHOTO.search(target):
            token = state.push("image", "img", 0)
            token.attrs, token.children = {"src": state.md.normalizeLink(target.replace("%", "%25"))}, []
        else:
            note, _, heading = target.partition("#")
            state.pending += link[3] or note.rpartition("/")[2] or heading
    state.pos = link.end()
    return True


def _silent_mark(state: StateInline, silent: bool) -> bool:
    """Skip a list of attributes, or a block's id."""
    if mark := _SILENT.match(state.src, state.pos, state.posMax):
        state.pos = mark.end()
    return bool(mark)
