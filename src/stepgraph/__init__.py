"""Versioned data sets, step dependency graphs and grounded entities from illustrated how-tos."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepgraph.api import Models, Predictions
    from stepgraph.core.errors import StepgraphError
    from stepgraph.core.procedure import Entity, Procedure, Step
    from stepgraph.readers.text.howto import read_steps

__all__ = ["Entity", "Models", "Predictions", "Procedure", "Step", "StepgraphError", "read_steps"]

if not TYPE_CHECKING:  # Otherwise a type checker would accept any name.

    def __getattr__(name: str) -> object:
        """Import a public name on first use, so that importing a submodule loads no more than it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'stepgraph' has no attribute {name!r}")
        modules = map(
            import_module,
            (
                f"stepgraph.{module}"
                for module in ("core.errors", "core.procedure", "readers.text.howto", "api")
            ),
        )
        return next(getattr(module, name) for module in modules if hasattr(module, name))
