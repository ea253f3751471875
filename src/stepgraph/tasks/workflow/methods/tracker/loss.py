"""The tracker's loss, on whatever part of a document is labelled."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from stepgraph.compute.tensors import masked, moved
from stepgraph.tasks.workflow.methods.tracker.documents import pad_squares
from stepgraph.tasks.workflow.methods.tracker.drafts import reach
from stepgraph.tasks.workflow.methods.tracker.judging import Output


class Targets(NamedTuple):
    """A document's labels. They stay on the CPU, which works out what counts without waiting for a GPU."""

    edges: Tensor  # (steps, steps)
    known: Tensor  # (steps, steps): the pairs i < j whose step j is labelled
    not_steps: Tensor  # (steps,): 1, 0, or -1 where it is not known


def _side_loss(starts: Tensor, paths: Tensor, edges: Tensor, known: Tensor) -> Tensor:
    """Return the side tasks' loss, on the steps that have an edge and follow no unlabelled step."""
    earlier = torch.ones_like(known).triu(1)
    is_whole = (known == earlier).all(1).cumprod(1).bool()
    counted = is_whole & (edges.any(1) | edges.any(2))
    # Counting paths could overflow, so each step shares its result among its consumers.
    has_path = reach(edges / edges.sum(2, keepdim=True).clamp(min=1)) > 0
    distances = earlier.cumsum(2).clamp(min=1)  # Far pairs are many, and would outweigh the near ones.
    is_start, has_path, distances = moved((~edges.any(1), has_path, distances), starts.device)
    start_losses = F.binary_cross_entropy_with_logits(starts, is_start.float(), reduction="none")
    path_losses = F.binary_cross_entropy_with_logits(paths, has_path.float(), reduction="none")
    return (
        masked(start_losses, counted).sum()
        + masked(path_losses / distances, known & counted[:, None] & counted[..., None]).sum()
    )


def tracker_loss(output: Output, targets: Sequence[Targets]) -> Tensor:
    """Return the consumer, edge and not-a-step losses, masked to what is labelled and summed over steps."""
    edges, known = pad_squares([t.edges for t in targets]), pad_squares([t.known for t in targets])
    consumers = torch.cat([edges, ~edges.any(2, keepdim=True)], -1).float()
    # That nothing consumes a step is known only if every later step is labelled.
    consumer_known = pad_sequence(
        [t.edges.any(1) | (t.known | torch.ones_like(t.known).tril()).all(1) for t in targets],
        batch_first=True,
    )
    shares = moved(consumers / consumers.sum(2, keepdim=True), output.consumers.device)
    consumer_loss = -masked((shares * output.consumers).sum(2), consumer_known).sum()

    not_steps = pad_sequence([t.not_steps for t in targets], batch_first=True, padding_value=-1)
    logits = torch.cat([masked(output.edges, known), masked(output.not_steps, not_steps >= 0)])
    labels = moved(torch.cat([edges[known], not_steps[not_steps >= 0]]).float(), logits.device)
    loss = consumer_loss + F.binary_cross_entropy_with_logits(logits, labels, reduction="sum") / 2
    if output.starts is not None and output.paths is not None:
        loss = loss + _side_loss(output.starts, output.paths, edges, known)
    return loss
