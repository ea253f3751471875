"""What a draft of the graph says about each step and pair, for the network's second look.

"Add the flour mixture" names flour, but needs the *last* step of the flour's branch, which may name nothing.
Only a graph shows which step that is.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

BRANCH_FEATURES = 3
PATH_FEATURES = 9
GAP_FEATURES = 3


def reach(consumers: Tensor) -> Tensor:
    """Return the probability that step i's result ends up in step j, from those of each step's consumer."""
    identity = torch.eye(consumers.shape[1], device=consumers.device).expand_as(consumers)
    paths: Tensor = torch.linalg.solve_triangular(identity - consumers, identity, upper=True)
    return paths


def branch_features(steps: Tensor, consumers: Tensor, paths: Tensor) -> Tensor:
    """Return each step's vector, the mean vector of all that it holds, its consumer's, and three counts."""
    held = paths.sum(1)
    counts = torch.stack([consumers.sum(1), consumers.sum(2), held.log() / 2], -1)
    return torch.cat([steps, paths.mT @ steps / held[..., None], consumers @ steps, counts], -1)


def _sum_below(values: Tensor) -> Tensor:
    return values.flip(1).cumsum(1).flip(1) - values


def path_features(links: Tensor, consumers: Tensor, paths: Tensor) -> Tensor:
    """Describe each pair (i, j) by the draft. `links` are features of pairs that say what j takes from i."""
    inherited = torch.einsum("bki,bkjf->bijf", paths.triu(1), links).clamp(min=0).log1p()
    inputs, waiting = consumers.sum(1), 1 - (consumers.cumsum(2) - consumers)
    needed_later = (waiting * consumers.sum(2, keepdim=True)).triu(1)
    columns = [
        consumers,
        waiting,  # that nothing before j has taken i's result
        inputs[:, None] - consumers,  # j's other inputs
        _sum_below(consumers),  # those that are nearer than i
        _sum_below(needed_later).clamp(min=0).log1p(),  # the results after i that still wait at j
        paths - consumers,  # that i reaches j by a longer path
        F.pad(paths[:, 1:], (0, 0, 0, 1)),  # that the step after i reaches j
        F.pad(paths[:, :, :-1], (1, 0)),  # that i reaches the step before j
        F.pad(inputs[:, 1:], (0, 1))[..., None].expand_as(consumers),  # the inputs of the step after i
    ]
    return torch.cat([inherited, torch.stack(columns, -1)], -1)


def gap_features(not_steps: Tensor) -> Tensor:
    """Return whether each pair has only chatter between, how many real steps, and whether j is one."""

    def between(values: Tensor) -> Tensor:
        totals = values.cumsum(1)
        return ((totals - values)[:, None] - totals[:, :, None]).triu(1)

    is_step = (-not_steps).sigmoid()
    only_chatter, steps_between = between(F.logsigmoid(not_steps)).exp(), between(is_step).clamp(min=0)
    return torch.stack(
        [2 * only_chatter, steps_between.log1p(), is_step[:, None].expand_as(only_chatter)], -1
    )
