"""Registries of methods, back ends, corpora and sites. A file in a registry's package adds a member."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from stepgraph.core.errors import StepgraphError

T = TypeVar("T")


def find_members(folder: Path, kind: str) -> dict[str, str]:
    """Return the module of each member in a package's folder, by the member's name, without importing any.

    A member of the kind `method` is a file `NAME.py` or `NAME/method.py` that assigns to `METHOD`.
    """
    members = {}
    for path in sorted([*folder.glob("*.py"), *folder.glob(f"*/{kind}.py")]):
        if re.search(rf"(?m)^{kind.upper()}\b *[:=]", path.read_text(encoding="utf-8")):
            parts = path.relative_to(folder).with_suffix("").parts
            members[parts[0]] = ".".join(parts)
    return members


def member_name(module: str, kind: str) -> str:
    """Return the name of the member that a module defines."""
    return module.removesuffix(f".{kind}").rpartition(".")[2]


@dataclass(frozen=True, eq=False)
class Registry(Mapping[str, T]):
    """The members of a package, by name. Each is imported when first used, because torch takes seconds."""

    package: str
    kind: str
    separator: str = "_"  # It replaces each underscore of a file's name in the member's name.

    @cached_property
    def _modules(self) -> dict[str, str]:
        members = find_members(Path(str(files(self.package))), self.kind)
        return {name.replace("_", self.separator): module for name, module in members.items()}

    def __getitem__(self, name: str) -> T:
        member: T = getattr(import_module(f"{self.package}.{self._modules[name]}"), self.kind.upper())
        return member

    def __contains__(self, name: object) -> bool:
        return name in self._modules

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)

    def require(self, name: str, where: str, noun: str = "") -> T:
        """Return the member that a user named at `where`, or raise an error that lists the choices."""
        if name not in self:
            noun = noun or self.kind.replace("_", " ")
            raise StepgraphError(f"{where}: unknown {noun} {name!r}; choose from {', '.join(self)}")
        return self[name]
