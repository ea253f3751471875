"""A linear-chain CRF over the tags outside, begin and inside."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

OUTSIDE, BEGIN, INSIDE = range(3)
TAGS = 3
FORBIDDEN = -1e4
WordSpan = tuple[int, int]  # the first word, and the one after the last


def to_tags(spans: Iterable[WordSpan], words: int) -> list[int]:
    """Of spans that overlap, the first and longest is kept."""
    tags = [OUTSIDE] * words
    for first, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if tags[first] == OUTSIDE:
            tags[first:end] = [BEGIN] + [INSIDE] * (end - first - 1)
    return tags


def to_spans(tags: Sequence[int]) -> list[WordSpan]:
    """An inside tag that follows no span starts one: a tagger with no CRF can give that."""
    spans: list[WordSpan] = []
    for position, tag in enumerate(tags):
        if tag == BEGIN or (tag == INSIDE and not (spans and spans[-1][1] == position)):
            spans.append((position, position + 1))
        elif tag == INSIDE:
            spans[-1] = (spans[-1][0], position + 1)
    return spans


class Crf(nn.Module):
    """Every sequence starts as if after an outside tag, and inside never follows outside."""

    def __init__(self) -> None:
        super().__init__()
        self.learned = nn.Parameter(torch.zeros(TAGS, TAGS))

    def transitions(self) -> Tensor:
        """Cell (a, b) scores tag b after tag a."""
        rules = torch.zeros_like(self.learned)
        rules[OUTSIDE, INSIDE] = FORBIDDEN
        return self.learned + rules

    def loss(self, emissions: list[Tensor], tags: list[Tensor]) -> Tensor:
        """Each sequence's negative log-likelihood."""
        tags = [own.to(self.learned.device) for own in tags]
        scores, gold = (nn.utils.rnn.pad_sequence(items) for items in (emissions, tags))  # time first
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(own, dtype=torch.bool) for own in tags])
        transitions = self.transitions()
        previous = torch.cat([torch.full_like(gold[:1], OUTSIDE), gold[:-1]])
        path = ((scores.gather(2, gold[..., None])[..., 0] + transitions[previous, gold]) * mask).sum(0)
        totals = transitions[OUTSIDE] + scores[0]
        for score, present in zip(scores[1:], mask[1:], strict=True):
            advanced = (totals[:, :, None] + transitions).logsumexp(1) + score
            totals = torch.where(present[:, None], advanced, totals)
        return totals.logsumexp(1) - path

    def decode(self, emissions: Tensor) -> list[int]:
        """The best tags of one sequence, by Viterbi."""
        transitions = self.transitions()
        totals, sources = transitions[OUTSIDE] + emissions[0], []
        for score in emissions[1:]:
            best, source = (totals[:, None] + transitions).max(0)
            totals = best + score
            sources.append(source.tolist())
        tags = [int(totals.argmax())]
        for before in reversed(sources):
            tags.append(before[tags[-1]])
        return tags[::-1]
