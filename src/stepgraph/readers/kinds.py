"""Tell what an input is."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.readers.spreadsheet.grid import has_tabbed_header
from stepgraph.readers.text.files import TEXT_SUFFIXES
from stepgraph.storage.jsonl import MAX_LINE_CHARACTERS
from stepgraph.storage.media import is_url

Kind = Literal["url", "folder", "records", "page", "text", "spreadsheet", "video"]

SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "records": (".jsonl", ".ndjson", ".parquet"),
    "page": (".html", ".htm", ".xhtml", ".json", ".jsonld"),
    "text": TEXT_SUFFIXES,
    "spreadsheet": (".csv", ".tsv"),
    "video": tuple(".mp4 .m4v .mov .3gp .webm .mkv .avi .flv .mpg .mpeg .ts .mts .m2ts .ogv .wmv".split()),
}
# These are the formats that cannot be read, each with one that its program can save and we can read.
SAVE_AS = {
    **dict.fromkeys([".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf"], "plain text"),
    **dict.fromkeys([".xls", ".xlsx", ".xlsm", ".ods", ".numbers"], "CSV UTF-8"),
    **dict.fromkeys([".mht", ".mhtml", ".webarchive"], "HTML"),
}
_OF_SEVERAL_KINDS = (".txt", ".json")
_SCHEMA_ORG = re.compile(r'"(@type|@graph|recipe_?instructions|instruction)"\s*:', re.IGNORECASE)


def is_video(source: str) -> bool:
    return not is_url(source) and Path(source).suffix.lower() in SUFFIXES["video"]


def kind_of(source: str) -> Kind:
    """Return the kind of an input, judged by its name or else by its first characters.

    JSON Lines may have any name, and API replies and exported recipes are JSON too.
    """
    if is_url(source):
        return "url"
    suffix = (path := Path(source)).suffix.lower()
    if suffix in SAVE_AS:
        raise StepgraphError(f"{path}: {suffix} files cannot be read; save it as {SAVE_AS[suffix]}")
    if os.path.isdir(source):  # noqa: PTH112 (Path raises for a long name)
        return "folder"
    kind = next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    if kind and suffix not in _OF_SEVERAL_KINDS:
        return kind
    with naming(path):
        if not path.is_file():
            return "records"  # A pipe can be read only once, so it cannot be inspected.
        with path.open("rb") as file:
            opening = file.read(MAX_LINE_CHARACTERS).decode("utf-8-sig", "replace").lstrip()
    if opening[:9].lower().startswith(("<!doctype", "<html", "<head", "<?xml")):
        return "page"
    if suffix == ".json" or re.match(r'\{|\[\s*\{\s*"', opening):
        if not _is_json_page(opening):
            return "records"
        if not opening.startswith(("{", "[")):
            raise StepgraphError(f"{path}: it is not JSON, for it starts with {opening[:10]!r}")
        return "page"
    return "spreadsheet" if has_tabbed_header(opening) else "text"


def _is_json_page(text: str) -> bool:
    """Return whether JSON is an API's reply or a schema.org item. A record's own fields may look alike."""
    first_line = _keys(text.partition("\n")[0])
    if first_line >= {"id", "steps"} and "urlString" not in first_line:
        return False
    return bool(_SCHEMA_ORG.search(text) or _keys(text) & {"urlString", "parse", "error"})


def _keys(text: str) -> set[str]:
    try:
        value: Any = json.loads(text)
    except (ValueError, RecursionError):
        return set()
    return set(value) if isinstance(value, dict) else set()
