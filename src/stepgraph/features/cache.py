"""Results kept outside DVC, so that a stopped run resumes and a refresh computes only what is new."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import safetensors.numpy

from stepgraph.compute.settings import ComputeSettings
from stepgraph.storage.files import cache_folder, digest, file_digest, write_bytes
from stepgraph.storage.images import PIXELS_VERSION

T = TypeVar("T")
Arrays = dict[str, np.ndarray]

PACKAGE = Path(__file__).parent.parent
_PIXELS = "pixels"  # stands for `PIXELS_VERSION`, as most changes to opening images change no pixel
_NETWORK = [_PIXELS, "compute/layers.py"]
_DETECTOR = [_PIXELS, "features/checkpoints.py", "features/geometry.py", "features/pixels.py"]
CODE = {  # what computes each folder of the cache; for any other, features/NAME.py
    "vinvl": ["features/vinvl/*.py", *_DETECTOR],
    "glip": ["features/glip/*.py", *_DETECTOR],
    "patches": ["features/owlvit.py", *_NETWORK],
    "keyframes": ["video/*.py", "features/resnet.py", *_NETWORK],
}
WINDOW = 1024  # inputs that are looked up before those that are missing are computed

limits = {"patches": ComputeSettings().patch_cache_gigabytes * 1e9}  # in bytes
computed = Counter[str]()  # entries that this process had to compute, by folder
_untrimmed = Counter[str]()  # bytes


@cache
def _code_version(module: str) -> str:
    patterns = CODE.get(module, [f"features/{module}.py", *_NETWORK])
    code = [
        own
        for pattern in patterns
        for own in (
            [PIXELS_VERSION] if pattern == _PIXELS else map(file_digest, sorted(PACKAGE.glob(pattern)))
        )
    ]
    libraries = ("torch", "torchvision", "transformers", "pillow")
    return " ".join([*code, *map(version, libraries)])


def _entry(module: str, recipe: str) -> Path:
    key = digest(f"{recipe} {_code_version(module)}")
    return cache_folder() / module / key[:2] / f"{key}.safetensors"


def _checksum(arrays: Arrays) -> int:
    total = 0
    for name, own in sorted(arrays.items()):
        total = zlib.crc32(own.tobytes(), zlib.crc32(f"{name} {own.dtype} {own.shape}".encode(), total))
    return total


def _read(entry: Path) -> Arrays | None:
    """None for an entry that is missing or damaged."""
    try:
        arrays = safetensors.numpy.load(entry.read_bytes())
        return arrays if arrays.pop("checksum").tolist() == [_checksum(arrays)] else None
    except (OSError, KeyError, safetensors.SafetensorError):
        return None


def _write(module: str, entry: Path, result: Arrays) -> Arrays:
    arrays = {name: np.ascontiguousarray(own) for name, own in result.items()}
    write_bytes(
        entry, content := safetensors.numpy.save(arrays | {"checksum": np.array([_checksum(arrays)])})
    )
    if module in limits:
        _untrimmed[module] += len(content)
        # Listing the folder is slow, so it is trimmed to leave room for a while.
        if not computed[module] or _untrimmed[module] > limits[module] / 10:
            _trim(cache_folder() / module, 0.9 * limits[module])
            _untrimmed[module] = 0
    computed[module] += 1
    return arrays


def _trim(folder: Path, size: float) -> None:
    """Keep the newest entries that fit."""
    entries = []
    for path in folder.glob("*/[!.]*"):
        with suppress(FileNotFoundError):  # another worker may be trimming too
            entries.append((path.stat(), path))
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if (size := size - status.st_size) < 0:
            path.unlink(missing_ok=True)


def cached(module: str, recipe: str, compute: Callable[[], Arrays]) -> Arrays:
    """`recipe` names the input, the weights and the settings."""
    entry = _entry(module, recipe)
    return _read(entry) or _write(module, entry, compute())


def each_cached(
    module: str,
    items: Iterable[T],
    recipe: Callable[[T], str],
    compute: Callable[[list[T]], Iterable[Arrays]],
) -> Iterator[Arrays]:
    """`cached` for many inputs. `compute` is given those that are missing, and is not called if none is."""
    remaining = iter(items)
    while window := [(_entry(module, recipe(item)), item) for item in islice(remaining, WINDOW)]:
        found = {entry: arrays for entry, _ in window if (arrays := _read(entry))}
        missing = {entry: item for entry, item in window if entry not in found}
        fresh = iter(compute(list(missing.values())) if missing else ())
        for entry, _ in window:
            if entry not in found:
                found[entry] = _write(module, entry, next(fresh))
            yield found[entry]
