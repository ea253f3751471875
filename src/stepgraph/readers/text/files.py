"""A file of text, in any of the formats that people keep how-tos in, with the photos beside it."""

import os
import re
from functools import lru_cache
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.core.procedure import Procedure
from stepgraph.readers.text.howto import Syntax, read_text
from stepgraph.storage.media import is_missing, is_url

MAX_ARCHIVE_CHARACTERS = 20_000_000
_SYNTAXES: dict[str, Syntax] = {".md": "markdown", ".markdown": "markdown", ".mdx": "markdown"}
_SYNTAXES |= {".cook": "cooklang", ".mmf": "text", ".mm": "text", ".txt": "text"}
TEXT_SUFFIXES = tuple(_SYNTAXES)


def read_text_file(path: Path, name: str | None = None) -> list[Procedure]:
    """Return the file's how-tos, with absolute paths to their photos. `name` is the first one's id."""
    with naming(path), path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_ARCHIVE_CHARACTERS + 1)
    if len(text) > MAX_ARCHIVE_CHARACTERS:
        raise StepgraphError(f"{path}: the text is over {MAX_ARCHIVE_CHARACTERS:,} characters")
    syntax, folder = _SYNTAXES.get(path.suffix.lower(), "text"), path.parent.resolve()
    vault = next((above for above in (folder, *folder.parents) if (above / ".obsidian").is_dir()), None)
    procedures = read_text(text, str(path), syntax)
    for procedure in procedures:
        procedure.id = (name or str(path)) + procedure.id.removeprefix(str(path))
        if syntax == "cooklang" or vault:  # There, a file's name is its title.
            procedure.title = procedure.title or path.stem
    if syntax == "cooklang":
        _add_cooklang_photos(procedures[0], path)
    return [procedure.with_media(lambda place: _found(place, folder, vault)) for procedure in procedures]


def _found(place: str, folder: Path, vault: Path | None) -> str:
    """Return a photo's path. If it is not where the note says, look where the note's own program would."""
    if is_url(place):
        return place
    candidates = [folder / place]
    if place.startswith("/"):  # A site's generator starts from its root, or from `static` there.
        roots = (root for above in (folder, *folder.parents[:3]) for root in (above, above / "static"))
        candidates += [root / place.lstrip("/") for root in roots]
    if vault and is_missing(str(candidates[0])):
        candidates += [
            vault / place,
            *_vault_files(vault, vault.stat().st_mtime_ns).get(Path(place).name, []),
        ]
    return os.path.normpath(next((path for path in candidates if not is_missing(str(path))), candidates[0]))


@lru_cache(maxsize=1)
def _vault_files(vault: Path, changed: int) -> dict[str, list[Path]]:
    """Return the paths of a vault's files by name, since Obsidian finds an attachment by its name alone."""
    files: dict[str, list[Path]] = {}
    for folder, subfolders, names in os.walk(vault):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in names:
            files.setdefault(name, []).append(Path(folder, name))
    return files


def _add_cooklang_photos(procedure: Procedure, path: Path) -> None:
    """Give "Soup.2.jpg" to the second step of "Soup.cook", or to the third if there is a "Soup.0.jpg"."""
    pattern = re.compile(rf"{re.escape(path.stem)}\.(\d{{1,3}})\.(?i:jpe?g|png|webp|heic)")
    matches = filter(None, map(pattern.fullmatch, sorted(os.listdir(path.parent))))  # noqa: PTH208
    photos = [(int(match[1]), match[0]) for match in matches]
    first = 0 if any(number == 0 for number, _ in photos) else 1
    for number, photo in photos:
        if number - first < len(procedure.steps):
            procedure.steps[number - first].images.append(photo)
