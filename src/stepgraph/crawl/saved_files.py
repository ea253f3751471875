"""How browsers and wget lay out the pages that they save."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from stepgraph.core.console import say
from stepgraph.readers.parse import MAX_PAGE_BYTES
from stepgraph.readers.site import host_of

# A browser puts the pictures, frames and scripts of NAME.html in NAME_files, in the user's language.
_ASSETS = re.compile(
    r"(.+)[-_.](files|dateien|fichiers|archivos|arquivos|ficheiros|file|bestanden|pliki|filer|tiedostot|soubory)",
    re.IGNORECASE,
)
_MODIFIED = re.compile(rb"(?:dateModified|modified_time)[^<>\d]{1,30}(\d{4}-\d\d-\d\d(?:T[\d:]{5,8})?)")


def is_asset(path: Path, folder: Path, is_page: bool = True) -> bool:
    """Return whether a file below `folder` was saved as part of a page.

    Once that page has gone, its frames are still no pages, but other files may be the user's own.
    """
    for parent in path.relative_to(folder).parents:
        if match := _ASSETS.fullmatch(parent.name):
            pages = (folder / parent.with_name(match[1] + suffix) for suffix in (".html", ".htm", ".xhtml"))
            if (is_page and parent.name.endswith("_files")) or any(page.is_file() for page in pages):
                return True
    return False


def newest_first(pages: Iterable[Path]) -> list[Path]:
    """Sort saved pages by the date of change that they state, and then by their files' times.

    The stated date comes first, because copying a folder or cloning it resets the times.
    """

    def age(path: Path) -> tuple[bytes, int, int, Path]:
        stated, saved = b"", 0
        with suppress(OSError), path.open("rb") as file:  # Whoever reads the page will name the fault.
            stated = max(_MODIFIED.findall(file.read(MAX_PAGE_BYTES)), default=b"")
            saved = path.stat().st_mtime_ns
        return stated, saved, len(path.name), path  # A browser names a second copy `NAME (1).html`.

    return sorted(pages, key=age, reverse=True)


def warn_of_older_copy(older: Path, newer: Path) -> None:
    say(f"warning: {older}: is left out, as {newer} is a newer copy of the same page")


def saved_medium(url: str, page_url: str, page: Path, pages: Path) -> Path | None:
    """Return the saved file of an image or a video, or None if there is none inside `pages`.

    It may be beside its page, as a browser saves it, or at HOST/PATH, as wget does.
    """
    parts = urlsplit(url)
    path = unquote(parts.path)
    candidates = [pages / parts.netloc / path.lstrip("/")]
    if host_of(url) == host_of(page_url):
        from_page = posixpath.relpath(f"/{path}", posixpath.dirname(unquote(urlsplit(page_url).path)) or "/")
        candidates = [page.parent / from_page, pages / path.lstrip("/"), *candidates]
    try:
        return next(
            (p for p in candidates if p.is_file() and p.resolve().is_relative_to(pages.resolve())), None
        )
    except (OSError, ValueError):  # The URL gives a name that no file can have.
        return None
