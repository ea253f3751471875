"""Results kept outside DVC, so that a stopped run resumes and a refresh computes only what is new."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import safetensors.numpy

from stepgraph.compute.settings import ComputeSettings
from stepgraph.core.files import cache_folder, digest, file_digest, write_bytes
from stepgraph.storage.images import PIXELS_VERSION

T = TypeVar("T")
Arrays = dict[str, np.ndarray]

PACKAGE = Path(__file__).parent.parent
WINDOW = 1024  # inputs that are looked up before those that are missing are computed

limits = {"patches": ComputeSettings().patch_cache_gigabytes * 1e9}  # in bytes
computed = Counter[str]()  # entries that this process had to compute, by folder
_untrimmed = Counter[str]()  # bytes


def _checksum(arrays: Arrays) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(array.tobytes(), zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total))
    return total


def _read(entry: Path) -> Arrays | None:
    """Return an entry's arrays, or None if it is missing or damaged."""
    try:
        arrays = safetensors.numpy.load(entry.read_bytes())
        return arrays if arrays.pop("checksum").tolist() == [_checksum(arrays)] else None
    except (OSError, KeyError, safetensors.SafetensorError):
        return None


def _write(name: str, entry: Path, result: Arrays) -> Arrays:
    arrays = {key: np.ascontiguousarray(array) for key, array in result.items()}
    write_bytes(
        entry, content := safetensors.numpy.save(arrays | {"checksum": np.array([_checksum(arrays)])})
    )
    if name in limits:
        _untrimmed[name] += len(content)
        # Listing the folder is slow, so it is trimmed to leave room for a while.
        if not computed[name] or _untrimmed[name] > limits[name] / 10:
            _trim(cache_folder() / name, 0.9 * limits[name])
            _untrimmed[name] = 0
    computed[name] += 1
    return arrays


def _trim(folder: Path, size: float) -> None:
    """Delete all but the newest entries that fit in `size` bytes."""
    entries = []
    for path in folder.glob("*/[!.]*"):
        with suppress(FileNotFoundError):  # Another worker may be trimming too.
            entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if (size := size - status.st_size) < 0:
            path.unlink(missing_ok=True)


class Cache:
    """One folder of the cache. An entry serves only the code and the libraries that computed it."""

    def __init__(self, name: str, *code: str | Path) -> None:
        """Name the folder. `code` lists the source that computes its entries, relative to the package."""
        self.name, self._code = name, [PACKAGE / path for path in code]

    @cached_property
    def _version(self) -> str:
        files = [file for p in self._code for file in (sorted(p.glob("*.py")) if p.is_dir() else [p])]
        libraries = ("torch", "torchvision", "transformers", "pillow", "pi-heif")
        # Most changes to the code that opens images change no pixel, so it has a stated version.
        return " ".join([PIXELS_VERSION, *map(file_digest, files), *map(version, libraries)])

    def _entry(self, recipe: str) -> Path:
        key = digest(f"{recipe} {self._version}")
        return cache_folder() / self.name / key[:2] / f"{key}.safetensors"

    def get(self, recipe: str, compute: Callable[[], Arrays]) -> Arrays:
        """Return the entry, and compute it if it is missing. `recipe` names input, weights and settings."""
        entry = self._entry(recipe)
        return _read(entry) or _write(self.name, entry, compute())

    def get_each(
        self, items: Iterable[T], recipe: Callable[[T], str], compute: Callable[[list[T]], Iterable[Arrays]]
    ) -> Iterator[Arrays]:
        """Yield each item's entry. `compute` is given the missing items, and is not called if none is."""
        remaining = iter(items)
        while window := [(self._entry(recipe(item)), item) for item in islice(remaining, WINDOW)]:
            results = {entry: arrays for entry, _ in window if (arrays := _read(entry))}
            missing = {entry: item for entry, item in window if entry not in results}
            fresh = iter(compute(list(missing.values())) if missing else ())
            for entry, _ in window:
                if entry not in results:
                    results[entry] = _write(self.name, entry, next(fresh))
                yield results[entry]

    def vectors(
        self,
        items: Iterable[T],
        recipe: Callable[[T], str],
        compute: Callable[[list[T]], Iterable[np.ndarray]],
    ) -> Iterator[np.ndarray]:
        """Do as `get_each` does, for entries that are one vector each."""
        entries = self.get_each(items, recipe, lambda new: ({"vector": vector} for vector in compute(new)))
        return (entry["vector"] for entry in entries)
