"""The training loop of the neural models: one example a step, keeping the best epoch or the last."""

import copy
import math
import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from stepgraph.compute.devices import device
from stepgraph.core.console import progress, say
from stepgraph.training.checkpoints import next_checkpoint, read_checkpoint, write_checkpoint
from stepgraph.training.data import Curve
from stepgraph.training.updates import Gradients, Share

T = TypeVar("T")
WARM_UP = 0.1  # of all updates


def fit(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    examples: Sequence[T],
    loss: Callable[[Any], Tensor],
    validate: Callable[[], float],
    epochs: int,
    seed: int,
    keep_best: bool = True,
    max_gradient: float = 5,
    draw: Callable[[T], Any] = lambda example: example,
    share: Share | None = None,
    load: Callable[[Iterator[Any]], Iterator[Any]] = iter,
    epoch_length: int | None = None,
) -> Curve:
    """Train on the device. The network is on the CPU for `validate`, and at the end.

    `loss` is given what `draw` makes of an example, with its tensors on the device. With `share`, that is a
    batch which can be taken in parts. An epoch's draws go through `load` first, which may read ahead, and is
    skipped for the epochs that a checkpoint holds. If `validate` has nothing to score it gives NaN, and the
    last epoch is kept. An epoch is one pass, or `epoch_length` updates of as many passes as they need.
    """
    length = epoch_length or len(examples)
    updates = epochs * length
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: min(1, (done + 1) / (WARM_UP * updates), (1 - done / updates) / (1 - WARM_UP))
    )
    rng, curve, gradients = random.Random(seed), Curve(), Gradients(network, loss, share)
    stateful: dict[str, Any] = {"network": network.to(device()), "optimiser": optimiser, "schedule": schedule}
    if (checkpoint := next_checkpoint()) and (saved := read_checkpoint(checkpoint)):
        curve, best = saved["curve"], saved["best"]
        _restore(stateful, saved)
        say(f"resuming after epoch {len(curve)}/{epochs}")

    stream = chain.from_iterable(rng.sample(examples, len(examples)) for _ in range(updates))
    for epoch in range(1, epochs + 1):
        samples = map(draw, islice(stream, length))
        if epoch <= len(curve):
            deque(samples, maxlen=0)  # This advances the generators, so later epochs draw the same samples.
            continue
        network.to(device()).train()
        total = torch.zeros((), dtype=torch.float64)  # It is read once, since reading waits for a GPU.
        for example in progress(load(samples), f"epoch {epoch}/{epochs}", length):
            total = total + gradients.compute(example)
            nn.utils.clip_grad_norm_(network.parameters(), max_gradient)
            optimiser.step()
            schedule.step()
        network.cpu().eval()
        score = validate()
        if not keep_best or not any(score < earlier for _, earlier in curve):
            best = copy.deepcopy(network.state_dict())
        curve.append((epoch, float(score)))
        if checkpoint:
            write_checkpoint(_state(stateful) | {"curve": curve, "best": best}, checkpoint)
        score_note = "" if math.isnan(score) else f", validation F1 {score:.1f}"
        say(f"epoch {epoch}/{epochs}: loss {float(total) / length:.3f}{score_note}")
    network.cpu().eval()
    network.load_state_dict(best)
    return curve


def _state(stateful: dict[str, Any]) -> dict[str, Any]:
    rng_states = {"cpu": torch.get_rng_state(), "cuda": device() == "cuda" and torch.cuda.get_rng_state()}
    return {name: component.state_dict() for name, component in stateful.items()} | rng_states


def _restore(stateful: dict[str, Any], saved: dict[str, Any]) -> None:
    for name, component in stateful.items():
        component.load_state_dict(saved[name])
    torch.set_rng_state(saved["cpu"])
    if device() == "cuda":
        torch.cuda.set_rng_state(saved["cuda"])


def two_rates(network: nn.Module, prefix: str, pretrained: float, others: float) -> torch.optim.Optimizer:
    """Return an AdamW with a separate learning rate for the parameters whose names start with `prefix`."""
    named = dict(network.named_parameters())
    groups = [
        {"params": [p for name, p in named.items() if name.startswith(prefix) == inside], "lr": rate}
        for inside, rate in ((True, pretrained), (False, others))
    ]
    return torch.optim.AdamW(groups, fused=True)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.contiguous().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    network.eval()
