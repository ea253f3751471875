"""Every shape that a picture line may name, and the function that sketches it."""

from collections.abc import Callable
from inspect import getmembers, isfunction
from types import ModuleType

from stepgraph.starter.drawing import materials, tools, vessels
from stepgraph.starter.drawing.sketch import Sketch


def _shapes_in(module: ModuleType) -> dict[str, Callable[[Sketch], None]]:
    """Return a module's public functions by shape name: `rolling_pin` draws "rolling-pin"."""
    return {
        name.rstrip("_").replace("_", "-"): function
        for name, function in getmembers(module, isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }


VESSELS = _shapes_in(vessels)
SHAPES = VESSELS | _shapes_in(tools) | _shapes_in(materials)
