"""Loading a network's weights from its official checkpoint, or generating them from a seed."""

import zlib
from collections import OrderedDict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from stepgraph.core.errors import StepgraphError


def named(**layers: nn.Module) -> nn.Sequential:
    """Return a container that adds one level to its layers' names, to match a checkpoint's."""
    return nn.Sequential(OrderedDict(layers))


class Checkpointed(nn.Module):
    """A network whose tensors have the names and shapes of an official checkpoint's."""

    TITLE: ClassVar[str]
    IGNORED: ClassVar[tuple[str, ...]]  # patterns of the checkpoint's other tensors
    GAINS: ClassVar[Mapping[str, float]]  # by name pattern: the factor that keeps seeded activations near 1

    @classmethod
    def load(cls, checkpoint: Path | None, device: str) -> Self:
        """Return the frozen network with the checkpoint's weights, or seeded ones if there is none."""
        with torch.device("meta"):
            network = cls()
        expected = network.state_dict()
        if checkpoint:
            state = cls._matching(_read(checkpoint), expected, checkpoint)
        else:
            state = seeded_state(expected, cls.GAINS)
        network.to_empty(device="cpu").load_state_dict(state, assign=True)
        return network.to(device, torch.float32).eval().requires_grad_(False)

    @classmethod
    def _matching(
        cls, state: dict[str, Tensor], expected: dict[str, Tensor], path: Path
    ) -> dict[str, Tensor]:
        """Return the tensors that the network uses, or raise an error if their names or shapes differ."""
        used = {
            name: tensor
            for name, tensor in state.items()
            if not any(fnmatchcase(name, p) for p in cls.IGNORED)
        }
        faults = {
            "missing": expected.keys() - used,
            "unknown": used.keys() - expected,
            "of another shape": {n for n in expected.keys() & used if used[n].shape != expected[n].shape},
        }
        if problems := [
            f"{len(names)} {fault}, such as {min(names)}" for fault, names in faults.items() if names
        ]:
            raise StepgraphError(f"{path}: its tensors are not {cls.TITLE}'s: {'; '.join(problems)}")
        return used


def _read(path: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(path, "cpu", weights_only=True)
    except Exception:  # Unpickling a damaged file can raise anything.
        raise StepgraphError(
            f"{path}: not a checkpoint of plain tensors; it may be cut short, or a saved web page"
        ) from None
    state = content.get("model", content) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not all(isinstance(tensor, Tensor) for tensor in state.values()):
        raise StepgraphError(f"{path}: holds no state dict, under `model` or at the top")
    return {str(name).removeprefix("module."): tensor for name, tensor in state.items()}


def seeded_state(like: Mapping[str, Tensor], gains: Mapping[str, float]) -> dict[str, Tensor]:
    """Return random tensors that depend only on names and shapes.

    The first matching pattern gives the gain.
    """

    def uniform(name: str) -> Tensor:
        generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
        return torch.rand(like[name].shape, generator=generator).mul_(2).sub_(1)

    def variance(name: str) -> Tensor:
        noise = uniform(name)
        return torch.where(noise < -0.9, 1e-7, 1 + noise / 2)  # Trained networks have some this small.

    def seeded(name: str, tensor: Tensor) -> Tensor:
        module, _, kind = name.rpartition(".")
        gain = next((gain for pattern, gain in gains.items() if fnmatchcase(name, pattern)), 1)
        if not tensor.is_floating_point():
            return ((uniform(name) + 1) / 2 * gain).long()
        if kind == "running_var":
            return variance(name)
        if tensor.ndim > 1:
            # Rows are centred, or the component that all positions share would swamp their differences.
            rows = uniform(name).flatten(1)
            return (
                rows.sub_(rows.mean(1, keepdim=True))
                .mul_(gain * (3 / rows.shape[1]) ** 0.5)
                .view(tensor.shape)
            )
        if kind != "weight":
            return uniform(name) * gain / 10
        spread = variance(statistic).sqrt() if (statistic := f"{module}.running_var") in like else 1
        return (1 + uniform(name) / 4) * gain * spread

    return {name: seeded(name, tensor) for name, tensor in like.items()}
