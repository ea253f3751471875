"""The training loop of the neural models: one example a step, keeping the best epoch or the last."""

import copy
import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from stepgraph.console import progress, say
from stepgraph.learning.data import Curve

T = TypeVar("T")
WARM_UP = 0.1  # of all updates


def fit(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    examples: Sequence[T],
    loss: Callable[[T], Tensor],
    validate: Callable[[], float],
    epochs: int,
    seed: int,
    keep_best: bool = True,
    max_gradient: float = 5,
) -> Curve:
    updates = epochs * len(examples)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: min(1, (done + 1) / (WARM_UP * updates), (1 - done / updates) / (1 - WARM_UP))
    )
    chance, curve = random.Random(seed), Curve()
    for epoch in range(1, epochs + 1):
        network.train()
        total = 0.0
        for example in progress(chance.sample(examples, len(examples)), f"epoch {epoch}/{epochs}"):
            optimiser.zero_grad()
            value = loss(example)
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), max_gradient)
            optimiser.step()
            schedule.step()
            total += value.item()
        network.eval()
        score = validate()
        say(f"epoch {epoch}/{epochs}: loss {total / len(examples):.3f}, validation F1 {score:.1f}")
        if not keep_best or all(score >= earlier for _, earlier in curve):
            best = copy.deepcopy(network.state_dict())
        curve.append((epoch, score))
    network.load_state_dict(best)
    return curve


def two_rates(network: nn.Module, prefix: str, pretrained: float, others: float) -> torch.optim.Optimizer:
    """AdamW, with a rate of their own for the parameters whose names start with `prefix`."""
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
