"""A file of text, in any of the formats that people keep how-tos in."""

from pathlib import Path

from stepgraph.core.files import naming
from stepgraph.core.procedure import Procedure
from stepgraph.readers.text.howto import MAX_CHARACTERS, read_steps
from stepgraph.storage import media

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
TEXT_SUFFIXES = (*_MARKDOWN_SUFFIXES, ".cook", ".mmf", ".mm", ".txt")


def read_text_file(path: Path, name: str | None = None) -> list[Procedure]:
    """Return the file's how-tos, with absolute paths to their photos. `name` is the first one's id."""
    with naming(path), path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_CHARACTERS + 1)
    procedure = read_steps(text, str(path), path.suffix.lower() in _MARKDOWN_SUFFIXES)
    return [media.absolute(procedure, path).model_copy(update={"id": name or str(path)})]
