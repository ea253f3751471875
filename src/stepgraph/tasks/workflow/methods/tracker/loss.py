"""The tracker's loss, on whatever part of a document is labelled."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from stepgraph.tasks.workflow.methods.tracker.network import Output, pad_squares


class Targets(NamedTuple):
    edges: Tensor  # (steps, steps)
    known: Tensor  # (steps, steps): the pairs i < j whose step j is labelled
    not_steps: Tensor  # (steps,): 1, 0, or -1 where it is not known


def tracker_loss(output: Output, targets: Sequence[Targets]) -> Tensor:
    """Return the consumer, edge and not-a-step losses, masked to what is labelled and summed over steps."""
    edges, known = pad_squares([t.edges for t in targets]), pad_squares([t.known for t in targets])
    consumers = torch.cat([edges, ~edges.any(2, keepdim=True)], -1).float()
    # That nothing consumes a step is known only if every later step is labelled.
    consumer_known = pad_sequence(
        [t.edges.any(1) | (t.known | torch.ones_like(t.known).tril()).all(1) for t in targets],
        batch_first=True,
    )
    consumer_loss = (
        -(consumers / consumers.sum(2, keepdim=True) * output.consumers).sum(2)[consumer_known].sum()
    )

    not_steps = pad_sequence([t.not_steps for t in targets], batch_first=True, padding_value=-1)
    logits = torch.cat([output.edges[known], output.not_steps[not_steps >= 0]])
    labels = torch.cat([edges[known], not_steps[not_steps >= 0]]).float()
    return consumer_loss + F.binary_cross_entropy_with_logits(logits, labels, reduction="sum") / 2
