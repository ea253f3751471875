"""Small networks that rank an entity's candidate boxes, and judge whether it is in the photo at all."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.tasks.grounding.methods.ranker.evidence import Evidence

HIDDEN = 48
ABSENT = -1e4  # the logit of a candidate that is only padding


class BoxInputs(NamedTuple):
    """A batch of entities from any photos, a row each."""

    pairs: Tensor
    embeddings: Tensor
    names: Tensor
    words: Tensor  # the mean state of its span
    mask: Tensor  # which candidates are not padding

    @classmethod
    def of(cls, evidence: Evidence, words: Tensor, candidates: int) -> Self:
        columns = (evidence.pairs, evidence.embeddings, torch.ones(*evidence.pairs.shape[:2], 1))
        pairs, embeddings, mask = (
            F.pad(column, (0, 0, 0, candidates - column.shape[1])) for column in columns
        )
        return cls(pairs, embeddings.half(), evidence.names, words, mask[..., 0].bool())

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def rows(self, indices: Tensor) -> Self:
        return type(self)(*(column[indices] for column in self))


class BoxLogits(NamedTuple):
    visible: Tensor  # logits that each entity is in its photo
    right: Tensor  # logits that each candidate is right, if so


class BoxNetwork(nn.Module):
    def __init__(self, name_size: int, word_size: int, pair_size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.pair = nn.Linear(pair_size, HIDDEN)
        self.look = nn.Linear(name_size, HIDDEN, bias=False)
        self.entity = nn.Linear(name_size + word_size, 2 * HIDDEN, bias=False)
        self.summary = nn.Linear(HIDDEN + pair_size + 1, HIDDEN)
        self.right, self.visible = nn.Linear(HIDDEN, 1), nn.Linear(HIDDEN, 1)
        # Start as the detector alone, so that a few hundred labels only have to correct it.
        for layer in (self.look, self.entity, self.right, self.visible):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(self, inputs: BoxInputs) -> BoxLogits:
        words = inputs.words.float() / inputs.words.shape[1] ** 0.5  # about as long as a name's vector
        for_pairs, for_summary = self.entity(self.dropout(torch.cat([inputs.names, words], 1))).chunk(2, 1)
        hidden = self.pair(inputs.pairs) + self.look(inputs.embeddings.float()) + for_pairs[:, None]
        hidden = self.dropout(F.gelu(hidden))
        right = (self.right(hidden)[..., 0] + 2 * inputs.pairs[..., 1]).masked_fill(~inputs.mask, ABSENT)

        weights = right.softmax(1).detach()[..., None]
        pooled = [
            (weights * hidden).sum(1),
            (weights * inputs.pairs).sum(1),
            right.amax(1, True).detach() / 2,
        ]
        summary = self.dropout(F.gelu(self.summary(torch.cat(pooled, 1)) + for_summary))
        return BoxLogits(self.visible(summary)[:, 0] + inputs.pairs[:, 0, 0], right)


def box_loss(logits: BoxLogits, visible: Tensor, right: Tensor) -> Tensor:
    """Return the mean over entities of the sum of three losses.

    They score whether the entity is visible; if so, whether each candidate is right; and whether a right
    candidate is ranked first.
    """
    log_probabilities = logits.right.log_softmax(1)
    ranking_loss = -log_probabilities.masked_fill(~right, ABSENT).logsumexp(1) * right.any(1)
    candidate_loss = F.binary_cross_entropy_with_logits(logits.right, right.float(), reduction="none")
    # The candidate that is likeliest to be chosen weighs most.
    candidate_loss = (candidate_loss * log_probabilities.exp().detach()).sum(1) + candidate_loss.mean(1)
    visibility_loss = F.binary_cross_entropy_with_logits(logits.visible, visible.float(), reduction="none")
    return (visibility_loss + ranking_loss + candidate_loss * visible).mean()
