"""The tracker's network. It reads frozen token states, and says which later step takes each step's result."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from stepgraph.compute.sequences import pad_rows, run_bilstm

HEADS = 4
KEY_SIZE = 24
MAX_DISTANCE = 8
BLOCK = 512  # mentions attended from at once, which bounds memory on long documents
NEVER = -1e4  # a logit
TOKEN_DROPOUT = 0.1
CUE_DROPOUT = 0.2  # of documents, in which the network must do without the steps' hand-written cues


class Document(NamedTuple):
    states: Tensor  # (tokens, encoder size)
    token_steps: Tensor  # (tokens,)
    mentions: Tensor  # (mentions,): the first token of each word that may name a thing
    stems: Tensor  # (mentions,): equal for forms of one word
    cues: Tensor  # (steps, cues)
    pairs: Tensor  # (steps, steps, features)


class Output(NamedTuple):
    """The predictions, padded to the batch's longest document. Only a matrix's cells i < j are valid."""

    consumers: Tensor  # (batch, steps, steps + 1): log probabilities of each step's consumer; last is none
    edges: Tensor  # (batch, steps, steps): logits of each edge by itself, as a step may have two consumers
    not_steps: Tensor  # (batch, steps): logits


def _padded(tensors: Sequence[Tensor], value: float = 0) -> Tensor:
    return pad_sequence(list(tensors), batch_first=True, padding_value=value)


def _document_indices(lengths: Sequence[int], device: torch.device) -> Tensor:
    """Return the number of the document that each row belongs to."""
    return torch.repeat_interleave(torch.tensor(lengths)).to(device)


def _offset_indices(indices: Sequence[Tensor], lengths: Sequence[int]) -> Tensor:
    """Turn indices into each document's rows into indices into the rows of all the documents."""
    starts = accumulate(lengths, initial=0)
    return torch.cat([index + start for index, start in zip(indices, starts, strict=False)])


def pad_squares(squares: Sequence[Tensor]) -> Tensor:
    """Pad and stack tensors whose first two dimensions are equal."""
    padded = squares[0].new_zeros(len(squares), *max(square.shape for square in squares))
    for row, square in zip(padded, squares, strict=True):
        row[: len(square), : len(square)] = square
    return padded


class Antecedents(nn.Module):
    """Attention from each mention to the earlier word that it refers to: "the fish" finds "cod"."""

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
        """Return how much of what step j names comes from step i, with shape (batch, i, j, heads).

        In `steps`, -1 marks padding.
        """
        queries, keys = (
            projection(mentions).unflatten(2, (HEADS, KEY_SIZE)).transpose(1, 2)
            for projection in (self.query, self.key)
        )
        gates = 2 * self.gate(mentions).sigmoid().transpose(1, 2)[..., None]
        in_step = (steps[..., None] == torch.arange(count, device=steps.device)).to(mentions)[:, None]
        flow = mentions.new_zeros(len(mentions), HEADS, count, count)
        for start in range(0, steps.shape[1], BLOCK):
            block = slice(start, start + BLOCK)
            gaps = (steps[:, block, None] - steps[:, None])[:, None]
            logits = queries[:, :, block] @ keys.mT / math.sqrt(KEY_SIZE)
            logits = logits + self.same_word * (stems[:, block, None] == stems[:, None])[:, None]
            logits = logits - self.forgetting * gaps.clamp(min=1).log()
            logits = logits.masked_fill((gaps <= 0) | (steps < 0)[:, None, None], NEVER)
            attention = torch.cat([logits, self.new_thing.expand(*logits.shape[:3], 1)], -1).softmax(-1)[
                ..., :-1
            ]
            flow = flow + (gates[:, :, block] * (attention @ in_step)).mT @ in_step[:, :, block]
        return flow.permute(0, 2, 3, 1)


class TrackerNetwork(nn.Module):
    def __init__(self, state_size: int, cue_count: int, pair_count: int, size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.tokens: Any = nn.ModuleList([nn.LayerNorm(state_size), nn.Linear(state_size, 2 * size)])
        self.attention = nn.Linear(2 * size, HEADS)
        self.words, self.cues = nn.Linear(2 * size, size), nn.Linear(cue_count, size)
        self.norm = nn.LayerNorm(size)
        self.context = nn.LSTM(size, size // 2, bidirectional=True)
        self.antecedents = Antecedents(2 * size)
        self.source, self.target = nn.Linear(size, 2 * size), nn.Linear(size, 2 * size)
        self.distance = nn.Embedding(MAX_DISTANCE + 1, size)
        nn.init.normal_(self.distance.weight, std=0.2)
        self.pairs = nn.Linear(pair_count + HEADS, size)
        self.judge = nn.Sequential(nn.GELU(), nn.Linear(size, size // 2), nn.GELU(), nn.Linear(size // 2, 2))
        self.alone = nn.Linear(size, 2)  # two logits: that the step has no consumer, and that it is no step

    def _tokens(self, documents: Sequence[Document]) -> Tensor:
        """Project the tokens of all the documents, concatenated."""
        states = torch.cat([document.states for document in documents]).float()
        # With the norm's scale and shift moved into the projection, the wide states need no gradient.
        norm, projection = self.tokens
        weight, bias = projection.weight * norm.weight, projection.bias + projection.weight @ norm.bias
        tokens = F.gelu(F.linear(F.layer_norm(states, states.shape[1:]), weight, bias))
        if self.training:  # Whole tokens are dropped, and so are whole channels of each document.
            channels = self.dropout(tokens.new_ones(len(documents), tokens.shape[1]))
            document_indices = _document_indices(
                [len(document.states) for document in documents], tokens.device
            )
            tokens = tokens * (channels[document_indices] * (torch.rand_like(tokens[:, :1]) > TOKEN_DROPOUT))
        return tokens

    def _step_vectors(self, documents: Sequence[Document], tokens: Tensor) -> Tensor:
        """Return a vector for each step of all the documents, from its tokens and its cues."""
        lengths = [len(document.cues) for document in documents]
        weights = self.attention(tokens).clamp(-20, 20).exp()[..., None]
        token_steps = _offset_indices([document.token_steps for document in documents], lengths)
        sums, totals = (
            values.new_zeros(sum(lengths), *values.shape[1:]).index_add(0, token_steps, values)
            for values in (weights * tokens.unflatten(1, (HEADS, -1)), weights)
        )
        steps = self.words(self.dropout((sums / totals).flatten(1)))
        cues = self.cues(self.dropout(torch.cat([document.cues for document in documents])))
        if self.training:
            kept = torch.rand(len(documents), 1, device=cues.device) >= CUE_DROPOUT
            cues = cues * kept[_document_indices(lengths, cues.device)]
        normed: Tensor = self.norm(steps + cues)
        return normed

    def forward(self, documents: Sequence[Document]) -> Output:
        tokens, lengths = self._tokens(documents), [len(document.cues) for document in documents]
        step_vectors = self._step_vectors(documents, tokens)
        steps = self.dropout(
            pad_rows(step_vectors, lengths) + run_bilstm(self.context, self.dropout(step_vectors), lengths)
        )
        positions = torch.arange(steps.shape[1], device=steps.device)
        mentions = [document.mentions for document in documents]
        mention_rows = _offset_indices(mentions, [len(document.states) for document in documents])
        flow = self.antecedents(
            pad_rows(tokens.index_select(0, mention_rows), list(map(len, mentions))),
            _padded([document.stems for document in documents]),
            _padded([document.token_steps[document.mentions] for document in documents], -1),
            len(positions),
        )
        source, source_factor = self.source(steps)[:, :, None].chunk(2, -1)
        target, target_factor = self.target(steps)[:, None].chunk(2, -1)
        distances = positions - positions[:, None]
        pairs = (
            source + target + source_factor * target_factor + self.distance(distances.clamp(0, MAX_DISTANCE))
        )
        pairs = pairs + self.pairs(torch.cat([pad_squares([d.pairs for d in documents]), flow], -1))

        consumers, edges = self.judge(pairs).unbind(-1)
        unused, not_steps = self.alone(steps).unbind(-1)
        possible = (distances > 0) & (positions < positions.new_tensor(lengths)[:, None, None])
        consumers = torch.cat([consumers.masked_fill(~possible, NEVER), unused[..., None]], -1).log_softmax(
            -1
        )
        return Output(consumers, edges + consumers[..., :-1].clamp(min=-12).detach() / 2, not_steps)


class Targets(NamedTuple):
    edges: Tensor  # (steps, steps)
    known: Tensor  # (steps, steps): the pairs i < j whose step j is labelled
    not_steps: Tensor  # (steps,): 1, 0, or -1 where it is not known


def tracker_loss(output: Output, targets: Sequence[Targets]) -> Tensor:
    """Return the consumer, edge and not-a-step losses, masked to what is labelled and summed over steps."""
    edges, known = pad_squares([t.edges for t in targets]), pad_squares([t.known for t in targets])
    consumers = torch.cat([edges, ~edges.any(2, keepdim=True)], -1).float()
    # That nothing consumes a step is known only if every later step is labelled.
    consumer_known = _padded(
        [t.edges.any(1) | (t.known | torch.ones_like(t.known).tril()).all(1) for t in targets]
    )
    consumer_loss = (
        -(consumers / consumers.sum(2, keepdim=True) * output.consumers).sum(2)[consumer_known].sum()
    )

    not_steps = _padded([t.not_steps for t in targets], -1)
    logits = torch.cat([output.edges[known], output.not_steps[not_steps >= 0]])
    labels = torch.cat([edges[known], not_steps[not_steps >= 0]]).float()
    return consumer_loss + F.binary_cross_entropy_with_logits(logits, labels, reduction="sum") / 2
