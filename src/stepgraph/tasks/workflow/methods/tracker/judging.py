"""From the vectors of a document's steps to the tracker's predictions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.tasks.workflow.methods.tracker.antecedents import NEVER


class Output(NamedTuple):
    """The predictions, padded to the batch's longest document. Only a matrix's cells i < j are valid."""

    consumers: Tensor  # (batch, steps, steps + 1): log probabilities of each step's consumer; last is none
    edges: Tensor  # (batch, steps, steps): logits of each edge by itself, as a step may have two consumers
    not_steps: Tensor  # (batch, steps): logits
    # Two side tasks, which only training uses. They teach the first draft where branches start and run.
    starts: Tensor | None = None  # (batch, steps): logits that a step needs nothing
    paths: Tensor | None = None  # (batch, steps, steps): logits that a path leads from i to j


def judge(size: int) -> nn.Module:
    """Return a network that gives a pair two logits: for being the step's consumer, and for being an edge."""
    return nn.Sequential(nn.GELU(), nn.Linear(size, size // 2), nn.GELU(), nn.Linear(size // 2, 2))


def paired(steps: Tensor, as_source: nn.Module, as_target: nn.Module) -> Tensor:
    source, source_factor = as_source(steps)[:, :, None].chunk(2, -1)
    target, target_factor = as_target(steps)[:, None].chunk(2, -1)
    pairs: Tensor = source + target + source_factor * target_factor
    return pairs


def output(judged: Tensor, alone: Tensor, possible: Tensor, joint: bool) -> Output:
    """Turn logits into predictions. With `joint`, a line has a consumer, or is one, only if it is a step."""
    (consumers, edges), (unused, not_steps) = judged.float().unbind(-1), alone.float().unbind(-1)
    is_step = F.logsigmoid(-not_steps) * joint
    consumers = (consumers + is_step[:, None]).masked_fill(~possible, NEVER)
    consumers = torch.cat([consumers, unused[..., None]], -1).log_softmax(-1) + is_step[..., None]
    consumers, unused = consumers[..., :-1], consumers[..., -1]
    if joint:
        unused = unused.logaddexp(F.logsigmoid(not_steps))
    edges = edges + consumers.clamp(min=-12).detach() / 2
    return Output(torch.cat([consumers, unused[..., None]], -1), edges, not_steps)
