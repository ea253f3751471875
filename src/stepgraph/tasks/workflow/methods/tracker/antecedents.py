"""Attention from each mention to the earlier word that it refers to: "the fish" finds "cod"."""

import math

import torch
from torch import Tensor, nn

HEADS = 4
KEY_SIZE = 24
BLOCK = 512  # mentions attended from at once, which bounds memory on long documents
NEVER = -1e4  # a logit


class Antecedents(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, HEADS * KEY_SIZE), nn.Linear(size, HEADS * KEY_SIZE)
        self.gate = nn.Linear(size, HEADS)
        # At first the heads prefer, in order: the same word nearby, the same word anywhere, a similar word,
        # and any related word.
        self.same_word = nn.Parameter(torch.tensor([6.0, 6, 3, 0]).view(HEADS, 1, 1))
        self.forgetting = nn.Parameter(torch.tensor([2.0, 0, 0.5, 0.5]).view(HEADS, 1, 1))
        self.new_thing = nn.Parameter(torch.full((HEADS, 1, 1), 2.0))

    def forward(self, mentions: Tensor, stems: Tensor, steps: Tensor, count: int) -> Tensor:
        """Return how much of what a document's step j names comes from step i, with shape (i, j, heads)."""
        queries, keys = (
            projection(mentions).unflatten(1, (HEADS, KEY_SIZE)).transpose(0, 1)
            for projection in (self.query, self.key)
        )
        gates = 2 * self.gate(mentions).sigmoid().T[..., None]
        in_step = (steps[:, None] == torch.arange(count, device=steps.device)).to(mentions)
        flow = mentions.new_zeros(HEADS, count, count)
        for start in range(0, len(steps), BLOCK):
            block = slice(start, start + BLOCK)
            gaps = steps[block, None] - steps
            logits = queries[:, block] @ keys.mT / math.sqrt(KEY_SIZE)
            logits = logits + self.same_word * (stems[block, None] == stems)
            logits = (logits - self.forgetting * gaps.clamp(min=1).log()).masked_fill(gaps <= 0, NEVER)
            attention = torch.cat([logits, self.new_thing.expand(*logits.shape[:2], 1)], -1).softmax(-1)
            flow = flow + (gates[:, block] * (attention[..., :-1] @ in_step)).mT @ in_step[block]
        return flow.permute(1, 2, 0)
