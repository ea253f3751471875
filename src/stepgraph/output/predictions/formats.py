"""The formats that predictions come in."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.storage.jsonl import to_line


class Format(StrEnum):
    jsonl = "jsonl"
    mermaid = "mermaid"
    graphml = "graphml"
    html = "html"


_BY_SUFFIX = {
    ".mmd": "mermaid",
    ".mermaid": "mermaid",
    ".graphml": "graphml",
    ".html": "html",
    ".htm": "html",
}


def format_of(path: Path | None, stated: str | None) -> Format:
    try:
        return Format(stated or _BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl"))
    except ValueError:
        raise StepgraphError(f"{stated}: no such format; choose from {', '.join(Format)}") from None


def render(procedures: Sequence[Procedure], format: Format, files: Mapping[str, str]) -> str:
    """Return the procedures as text. `files` has a local copy of each image that HTML is to show."""
    from stepgraph.output.predictions.graphs import graphml, mermaid
    from stepgraph.output.predictions.page import page

    if format == Format.jsonl:
        return "".join(f"{to_line(procedure)}\n" for procedure in procedures)
    if format == Format.html:
        return page(procedures, files)
    return mermaid(procedures) if format == Format.mermaid else graphml(procedures)
