"""The tracker's network. It reads frozen token states, and says which later step takes each step's result."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.compute.devices import has_bfloat16
from stepgraph.compute.sequences import Lstm, pad_rows, run_bilstm
from stepgraph.compute.tensors import moved
from stepgraph.tasks.workflow.methods.tracker import drafts
from stepgraph.tasks.workflow.methods.tracker.antecedents import HEADS, Antecedents
from stepgraph.tasks.workflow.methods.tracker.documents import (
    Document,
    Shape,
    document_indices,
    offset_indices,
    pad_squares,
)
from stepgraph.tasks.workflow.methods.tracker.judging import Output, judge, output, paired
from stepgraph.tasks.workflow.methods.tracker.whole_document import WholeDocument

MAX_DISTANCE = 8
ROWS = 256  # A batch's tokens are padded to a multiple, since the CPU compiles a kernel for each new shape.
TOKEN_DROPOUT = 0.1
CUE_DROPOUT = 0.2  # of documents, in which the network must do without the steps' hand-written cues


class TrackerNetwork(nn.Module):
    def __init__(self, shape: Shape, dropout: float, whole_document: bool) -> None:
        super().__init__()
        size = shape.size
        self.dropout = nn.Dropout(dropout)
        self.tokens: Any = nn.ModuleList([nn.LayerNorm(shape.states), nn.Linear(shape.states, 2 * size)])
        self.attention = nn.Linear(2 * size, HEADS)
        self.words, self.cues = nn.Linear(2 * size, size), nn.Linear(shape.cues, size)
        self.norm = nn.LayerNorm(size)
        self.context = Lstm(size, size // 2, bidirectional=True)
        self.antecedents = Antecedents(2 * size)
        self.source, self.target = nn.Linear(size, 2 * size), nn.Linear(size, 2 * size)
        self.distance = nn.Embedding(MAX_DISTANCE + 1, size)
        nn.init.normal_(self.distance.weight, std=0.2)
        self.pairs = nn.Linear(shape.pairs + HEADS, size)
        self.judge = judge(size)
        self.alone = nn.Linear(size, 2)  # two logits: that the step has no consumer, and that it is no step
        self.whole = WholeDocument(shape, dropout) if whole_document else None

    def _tokens(self, documents: Sequence[Document]) -> Tensor:
        """Project the tokens of all the documents, concatenated."""
        states = torch.cat([document.states for document in documents]).float()
        # With the norm's scale and shift moved into the projection, the wide states need no gradient.
        norm, projection = self.tokens
        weight, bias = projection.weight * norm.weight, projection.bias + projection.weight @ norm.bias
        states = F.layer_norm(states, states.shape[1:])
        if self.training and has_bfloat16():  # This product takes much of the time of an update.
            tokens = F.linear(F.pad(states.bfloat16(), (0, 0, 0, -len(states) % ROWS)), weight.bfloat16())[
                : len(states)
            ].float()
        else:
            tokens = F.linear(states, weight)
        tokens = F.gelu(tokens + bias)
        if self.training:  # Whole tokens are dropped, and so are whole channels of each document.
            channels = self.dropout(tokens.new_ones(len(documents), tokens.shape[1]))
            owners = document_indices([len(document.states) for document in documents], tokens.device)
            tokens = tokens * (channels[owners] * (torch.rand_like(tokens[:, :1]) > TOKEN_DROPOUT))
        return tokens

    def _step_vectors(self, documents: Sequence[Document], tokens: Tensor) -> Tensor:
        """Return a vector for each step of all the documents, from its tokens and its cues."""
        lengths = [len(document.cues) for document in documents]
        weights = self.attention(tokens).clamp(-20, 20).exp()[..., None]
        token_steps = offset_indices([document.token_steps for document in documents], lengths)
        sums, totals = (
            values.new_zeros(sum(lengths), *values.shape[1:]).index_add(0, token_steps, values)
            for values in (weights * tokens.unflatten(1, (HEADS, -1)), weights)
        )
        steps = self.words(self.dropout((sums / totals).flatten(1)))
        cues = self.cues(self.dropout(torch.cat([document.cues for document in documents])))
        if self.training:
            kept = torch.rand(len(documents), 1, device=cues.device) >= CUE_DROPOUT
            cues = cues * kept[document_indices(lengths, cues.device)]
        normed: Tensor = self.norm(steps + cues)
        return normed

    def _flow(self, documents: Sequence[Document], tokens: Tensor, count: int) -> Tensor:
        mentions = [document.mentions for document in documents]
        rows = offset_indices(mentions, [len(document.states) for document in documents])
        vectors = tokens.index_select(0, rows).split(list(map(len, mentions)))
        return torch.stack(
            [
                self.antecedents(part, document.stems, document.token_steps[document.mentions], count)
                for part, document in zip(vectors, documents, strict=True)
            ]
        )

    def forward(self, documents: Sequence[Document]) -> list[Output]:
        """Return each draft of the predictions, with the best last."""
        tokens, lengths = self._tokens(documents), [len(document.cues) for document in documents]
        vectors = self._step_vectors(documents, tokens)
        if self.whole:
            vectors = vectors + self.whole.step_vectors(documents)
        steps = self.dropout(
            pad_rows(vectors, lengths) + run_bilstm(self.context, self.dropout(vectors), lengths)
        )
        positions = torch.arange(steps.shape[1], device=steps.device)
        distances = positions - positions[:, None]
        possible = (distances > 0) & (positions < moved(torch.tensor(lengths), steps.device)[:, None, None])

        features = pad_squares([document.pairs for document in documents])
        flow = self._flow(documents, tokens, len(positions))
        pairs = self.distance(distances.clamp(0, MAX_DISTANCE)) + self.pairs(torch.cat([features, flow], -1))
        alone = self.alone(steps)
        if self.whole:
            pairs = pairs + self.whole.pair_layout(
                pad_squares([document.pair_layout for document in documents])
            )
            pairs = pairs + self.whole.gaps(drafts.gap_features(alone[..., 1].detach().float()))
        drafted = pairs + paired(steps, self.source, self.target)
        draft = output(self.judge(drafted), alone, possible, joint=bool(self.whole))
        if not self.whole:
            return [draft]
        starts, paths = self.whole.is_start(steps)[..., 0], self.whole.is_path(drafted)[..., 0]
        draft = draft._replace(starts=starts.float(), paths=paths.float())
        links = torch.cat([flow, features[..., moved(torch.tensor(self.whole.links), steps.device)]], -1)
        return [draft, output(*self.whole.revise(draft, steps, pairs, links, lengths), possible, joint=True)]
