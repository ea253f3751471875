"""Find the file that another belongs with, when several folders hold files of one name."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Match(NamedTuple):
    paths: list[Path]  # More than one means that the folders do not tell them apart.
    closeness: tuple[int, bool]  # the depth of the shared folder, and whether their own folders' names agree


class Nearest:
    """Files by their stem and place.

    Texts, photos and boxes may lie side by side, in subfolders such as `soup/images`, or in parallel trees
    such as `texts/soup` and `images/soup`.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._inside = defaultdict[tuple[str, Path], list[Path]](list)
        self._below = defaultdict[tuple[str, Path], list[Path]](list)
        self._below_in = defaultdict[tuple[str, Path, str], list[Path]](list)
        self._below_at = defaultdict[tuple[str, Path, int], list[Path]](list)
        for path in paths:
            self._inside[path.stem, path.parent].append(path)
            for folder in path.parents:
                self._below[path.stem, folder].append(path)
                self._below_in[path.stem, folder, path.parent.name].append(path)
                self._below_at[path.stem, folder, len(path.parts)].append(path)

    def find(self, stem: str, near: Path) -> Match | None:
        """Return the files of this stem that are closest to the file `near`."""
        if beside := self._inside.get((stem, near.parent)):
            return Match(beside[:1], (len(near.parent.parts), True))
        for folder in near.parents:
            alike = self._below_in.get((stem, folder, near.parent.name))
            as_deep = self._below_at.get((stem, folder, len(near.parts)))
            if (
                paths := alike
                or self._inside.get((stem, folder))
                or as_deep
                or self._below.get((stem, folder))
            ):
                return Match(paths[:2], (len(folder.parts), bool(alike)))
        return None
