"""A linear-chain CRF over the tags outside, begin and inside."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from stepgraph.compute.tensors import moved

OUTSIDE, BEGIN, INSIDE = range(3)
TAGS = 3
FORBIDDEN = -1e4
WordSpan = tuple[int, int]  # the first word, and the one after the last


def to_tags(spans: Iterable[WordSpan], words: int) -> list[int]:
    """Return a tag for each word. Of spans that overlap, the first and longest is kept."""
    tags = [OUTSIDE] * words
    for first, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if tags[first] == OUTSIDE:
            tags[first:end] = [BEGIN] + [INSIDE] * (end - first - 1)
    return tags


def to_spans(tags: Sequence[int]) -> list[WordSpan]:
    """Return the spans that the tags mark.

    An inside tag that follows no span starts one, because a tagger with no CRF can produce that.
    """
    spans: list[WordSpan] = []
    for position, tag in enumerate(tags):
        if tag == BEGIN or (tag == INSIDE and not (spans and spans[-1][1] == position)):
            spans.append((position, position + 1))
        elif tag == INSIDE:
            spans[-1] = (spans[-1][0], position + 1)
    return spans


class Crf(nn.Module):
    """A CRF layer. Every sequence starts as if after an outside tag, and inside never follows outside."""

    def __init__(self) -> None:
        super().__init__()
        self.learned = nn.Parameter(torch.zeros(TAGS, TAGS))

    def transitions(self) -> Tensor:
        """Return the transition matrix, in which cell (a, b) scores tag b after tag a."""
        constraints = torch.zeros_like(self.learned)
        constraints[OUTSIDE, INSIDE] = FORBIDDEN
        return self.learned + constraints

    def loss(self, emissions: list[Tensor], tags: list[Tensor]) -> Tensor:
        """Return each sequence's negative log-likelihood."""
        tags = moved(tags, self.learned.device)
        scores, gold = (nn.utils.rnn.pad_sequence(items) for items in (emissions, tags))  # time first
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(sequence, dtype=torch.bool) for sequence in tags])
        transitions = self.transitions()
        previous = torch.cat([torch.full_like(gold[:1], OUTSIDE), gold[:-1]])
        gold_score = ((scores.gather(2, gold[..., None])[..., 0] + transitions[previous, gold]) * mask).sum(0)
        path_scores = transitions[OUTSIDE] + scores[0]
        for score, present in zip(scores[1:], mask[1:], strict=True):
            advanced = (path_scores[:, :, None] + transitions).logsumexp(1) + score
            path_scores = torch.where(present[:, None], advanced, path_scores)
        return path_scores.logsumexp(1) - gold_score

    def log_marginals(self, emissions: list[Tensor]) -> list[Tensor]:
        """Return the log-probability of each tag at each word, by the forward-backward algorithm."""
        scores, transitions = nn.utils.rnn.pad_sequence(emissions), self.transitions()
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(row, dtype=torch.bool) for row in emissions])
        forward, backward = [transitions[OUTSIDE] + scores[0]], [torch.zeros_like(scores[0])]
        for score in scores[1:]:
            forward.append((forward[-1][:, :, None] + transitions).logsumexp(1) + score)
        for score, present in zip(scores[1:].flip(0), mask[1:].flip(0), strict=True):
            backward.append((transitions + (score + backward[-1])[:, None]).logsumexp(2) * present)
        marginals = (torch.stack(forward) + torch.stack(backward[::-1])).log_softmax(2)
        return [marginals[: len(row), number] for number, row in enumerate(emissions)]

    def decode(self, emissions: Tensor) -> list[int]:
        """Return the best tags of one sequence, by the Viterbi algorithm."""
        transitions = self.transitions()
        path_scores, backpointers = transitions[OUTSIDE] + emissions[0], []
        for score in emissions[1:]:
            best, pointers = (path_scores[:, None] + transitions).max(0)
            path_scores = best + score
            backpointers.append(pointers.tolist())
        tags = [int(path_scores.argmax())]
        for pointers in reversed(backpointers):
            tags.append(pointers[tags[-1]])
        return tags[::-1]
