"""Results kept outside DVC, so that a stopped run resumes."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import safetensors.numpy

from stepgraph.storage import images
from stepgraph.storage.files import cache_folder, digest, file_digest, write_bytes

Arrays = dict[str, np.ndarray]
HERE = Path(__file__).parent
SHARED = ("checkpoints.py", "geometry.py", "pixels.py")


@cache
def _code_version(module: str) -> str:
    own = [HERE / f"{module}.py"]
    if (HERE / module).is_dir():  # VinVL or GLIP
        own = [*sorted((HERE / module).glob("*.py")), *(HERE / name for name in SHARED)]
    libraries = ("torch", "torchvision", "transformers", "pillow")
    return " ".join([*map(file_digest, [*own, Path(images.__file__)]), *map(version, libraries)])


def cached(module: str, recipe: str, compute: Callable[[], Arrays]) -> Arrays:
    """`recipe` names the input, the weights and the settings."""
    key = digest(f"{recipe} {_code_version(module)}")
    entry = cache_folder() / module / key[:2] / f"{key}.safetensors"
    try:
        return safetensors.numpy.load(entry.read_bytes())
    except (OSError, safetensors.SafetensorError):
        arrays = {name: np.ascontiguousarray(own) for name, own in compute().items()}
        write_bytes(entry, safetensors.numpy.save(arrays))
        return arrays
