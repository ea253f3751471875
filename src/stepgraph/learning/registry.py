"""A task's models by name. Each is imported when first used: torch alone takes seconds."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from stepgraph.errors import StepgraphError
from stepgraph.learning.model import Model
from stepgraph.storage.models import read_model

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Registry(Generic[M]):
    classes: Mapping[str, str]  # name to "module:Class"

    def __getitem__(self, name: str) -> type[M]:
        found: type[M] = pkgutil.resolve_name(self.classes[name])
        return found

    def load(self, folder: Path) -> M:
        saved = read_model(folder)
        if saved.model not in self.classes:
            raise StepgraphError(
                f"{folder}: holds a {saved.model!r} model, which this stepgraph does not have"
            )
        return self[saved.model].load(saved)
