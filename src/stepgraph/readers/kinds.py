"""Tell what an input is."""

import json
from pathlib import Path
from typing import Literal

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.storage.jsonl import MAX_LINE_CHARACTERS
from stepgraph.storage.media import is_url

Kind = Literal["url", "records", "page", "text", "markdown", "video"]

_BY_SUFFIX: dict[Kind, str] = {
    "records": ".jsonl .ndjson .parquet",
    "page": ".html .htm .xhtml",
    "markdown": ".md .markdown",
    "video": ".mp4 .m4v .mov .webm .mkv .avi .mpg .mpeg .ogv .wmv",
}
_DOCUMENTS = ".doc .docx .odt .pages .pdf .rtf".split()


def is_video(source: str) -> bool:
    return not is_url(source) and Path(source).suffix.lower() in _BY_SUFFIX["video"].split()


def kind_of(source: str) -> Kind:
    """Return the kind of an input, judged by its name or else by its first characters.

    JSON Lines may have any name, and API replies are JSON too.
    """
    if is_url(source):
        return "url"
    suffix = (path := Path(source)).suffix.lower()
    if suffix in _DOCUMENTS:
        raise StepgraphError(f"{path}: {suffix} files cannot be read; save it as plain text")
    if kind := next((kind for kind, suffixes in _BY_SUFFIX.items() if suffix in suffixes.split()), None):
        return kind
    if not path.is_file():
        return "records"  # A pipe can be read only once, so it cannot be inspected.
    with naming(path), path.open("rb") as file:
        opening = file.read(MAX_LINE_CHARACTERS).decode("utf-8-sig", "replace").lstrip()
    if opening[:9].lower().startswith(("<!doctype", "<html", "<head", "<?xml")):
        return "page"
    if opening.startswith("{"):
        return "page" if _is_api_reply(opening) else "records"
    return "records" if suffix == ".json" else "text"


def _is_api_reply(text: str) -> bool:
    try:
        return bool(json.loads(text).keys() & {"urlString", "parse", "error"})
    except (ValueError, RecursionError):
        return False
