"""Small networks that rank an entity's candidate boxes, and judge whether it is in the photo at all."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.tasks.grounding.methods.ranker.evidence import PAIR_SIZE, Evidence

HIDDEN = 48
ABSENT = -1e4  # the logit of a candidate that is only padding


class Questions(NamedTuple):
    """Entities of any photos, a row each."""

    pairs: Tensor
    looks: Tensor
    names: Tensor
    words: Tensor  # the mean state of its span
    real: Tensor  # which candidates are not padding

    @classmethod
    def of(cls, found: Evidence, words: Tensor, candidates: int) -> Self:
        columns = (found.pairs, found.looks, torch.ones(*found.pairs.shape[:2], 1))
        pairs, looks, real = (F.pad(own, (0, 0, 0, candidates - own.shape[1])) for own in columns)
        return cls(pairs, looks.half(), found.names, words, real[..., 0].bool())

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def rows(self, chosen: Tensor) -> Self:
        return type(self)(*(column[chosen] for column in self))


class Answers(NamedTuple):
    visible: Tensor  # logits that each entity is in its photo
    right: Tensor  # logits that each candidate is right, if so


class BoxNetwork(nn.Module):
    def __init__(self, name_size: int, word_size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.pair = nn.Linear(PAIR_SIZE, HIDDEN)
        self.look = nn.Linear(name_size, HIDDEN, bias=False)
        self.entity = nn.Linear(name_size + word_size, 2 * HIDDEN, bias=False)
        self.summary = nn.Linear(HIDDEN + PAIR_SIZE + 1, HIDDEN)
        self.right, self.visible = nn.Linear(HIDDEN, 1), nn.Linear(HIDDEN, 1)
        # Start as the detector alone, so that a few hundred labels only have to correct it.
        for layer in (self.look, self.entity, self.right, self.visible):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(self, asked: Questions) -> Answers:
        words = asked.words.float() / asked.words.shape[1] ** 0.5  # about as long as a name's vector
        for_pairs, for_summary = self.entity(self.dropout(torch.cat([asked.names, words], 1))).chunk(2, 1)
        hidden = self.pair(asked.pairs) + self.look(asked.looks.float()) + for_pairs[:, None]
        hidden = self.dropout(F.gelu(hidden))
        right = (self.right(hidden)[..., 0] + 2 * asked.pairs[..., 1]).masked_fill(~asked.real, ABSENT)

        shares = right.softmax(1).detach()[..., None]
        seen = [(shares * hidden).sum(1), (shares * asked.pairs).sum(1), right.amax(1, True).detach() / 2]
        summary = self.dropout(F.gelu(self.summary(torch.cat(seen, 1)) + for_summary))
        return Answers(self.visible(summary)[:, 0] + asked.pairs[:, 0, 0], right)


def box_loss(answers: Answers, visible: Tensor, right: Tensor) -> Tensor:
    """Whether it is visible; if so, whether each candidate is right; and whether a right one comes first."""
    shares = answers.right.log_softmax(1)
    ranking = -shares.masked_fill(~right, ABSENT).logsumexp(1) * right.any(1)
    each = F.binary_cross_entropy_with_logits(answers.right, right.float(), reduction="none")
    each = (each * shares.exp().detach()).sum(1) + each.mean(1)  # most care goes to the one that is chosen
    seen = F.binary_cross_entropy_with_logits(answers.visible, visible.float(), reduction="none")
    return (seen + ranking + each * visible).mean()
