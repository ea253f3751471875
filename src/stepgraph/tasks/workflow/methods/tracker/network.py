"""The tracker's network. It reads frozen token states, and says which later step takes each step's result."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.compute.devices import has_bfloat16
from stepgraph.compute.sequences import pad_rows, run_bilstm
from stepgraph.tasks.workflow.methods.tracker import drafts
from stepgraph.tasks.workflow.methods.tracker.antecedents import HEADS, NEVER, Antecedents

MAX_DISTANCE = 8
ROWS = 256  # A batch's tokens are padded to a multiple, since the CPU compiles a kernel for each new shape.
TOKEN_DROPOUT = 0.1
CUE_DROPOUT = 0.2  # of documents, in which the network must do without the hand-written cues, or the headings


class Document(NamedTuple):
    states: Tensor  # (tokens, encoder size)
    token_steps: Tensor  # (tokens,)
    mentions: Tensor  # (mentions,): the first token of each word that may name a thing
    stems: Tensor  # (mentions,): equal for forms of one word
    cues: Tensor  # (steps, cues)
    pairs: Tensor  # (steps, steps, features)
    headings: Tensor  # (steps, 2 * encoder size): the title's vector, and the section's
    step_layout: Tensor  # (steps, features)
    pair_layout: Tensor  # (steps, steps, features)


class Shape(NamedTuple):
    size: int
    states: int
    cues: int
    pairs: int
    links: list[int]  # the columns of the pairs that count what one step takes from another
    layout: tuple[int, int]  # the features of a step and of a pair


class Output(NamedTuple):
    """The predictions, padded to the batch's longest document. Only a matrix's cells i < j are valid."""

    consumers: Tensor  # (batch, steps, steps + 1): log probabilities of each step's consumer; last is none
    edges: Tensor  # (batch, steps, steps): logits of each edge by itself, as a step may have two consumers
    not_steps: Tensor  # (batch, steps): logits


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


def _judge(size: int) -> nn.Module:
    """Return a network that gives a pair two logits: for being the step's consumer, and for being an edge."""
    return nn.Sequential(nn.GELU(), nn.Linear(size, size // 2), nn.GELU(), nn.Linear(size // 2, 2))


def _paired(steps: Tensor, as_source: nn.Module, as_target: nn.Module) -> Tensor:
    source, source_factor = as_source(steps)[:, :, None].chunk(2, -1)
    target, target_factor = as_target(steps)[:, None].chunk(2, -1)
    pairs: Tensor = source + target + source_factor * target_factor
    return pairs


def _output(judged: Tensor, alone: Tensor, possible: Tensor, joint: bool) -> Output:
    """Turn logits into predictions. With `joint`, a line has a consumer, or is one, only if it is a step."""
    (consumers, edges), (unused, not_steps) = judged.float().unbind(-1), alone.float().unbind(-1)
    is_step = F.logsigmoid(-not_steps) * joint
    consumers = (consumers + is_step[:, None]).masked_fill(~possible, NEVER)
    consumers = torch.cat([consumers, unused[..., None]], -1).log_softmax(-1) + is_step[..., None]
    consumers, unused = consumers[..., :-1], consumers[..., -1]
    if joint:
        unused = unused.logaddexp(F.logsigmoid(not_steps))
    edges = edges + consumers.clamp(min=-12).detach() / 2
    return Output(torch.cat([consumers, unused[..., None]], -1), edges, not_steps)


class WholeDocument(nn.Module):
    """The layers that read a document's title, headings and layout, and that revise the first draft."""

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        size, self.links, self.dropout = shape.size, shape.links, nn.Dropout(dropout)
        self.headings = nn.Linear(2 * shape.states, size)
        nn.init.zeros_(self.headings.weight)
        self.step_layout, self.pair_layout = (nn.Linear(count, size) for count in shape.layout)
        self.gaps = nn.Linear(drafts.GAP_FEATURES, size)
        self.branches, self.norm = nn.Linear(3 * size + drafts.BRANCH_FEATURES, size), nn.LayerNorm(size)
        self.lstm = nn.LSTM(size, size // 2, bidirectional=True)
        self.source, self.target = nn.Linear(size, 2 * size), nn.Linear(size, 2 * size)
        self.paths = nn.Linear(HEADS + len(shape.links) + drafts.PATH_FEATURES, size)
        self.judge, self.alone = _judge(size), nn.Linear(size, 2)

    def step_vectors(self, documents: Sequence[Document]) -> Tensor:
        headings = [document.headings for document in documents]
        if self.training:
            headings = [rows * (torch.rand_like(rows[:1, :1]) >= CUE_DROPOUT) for rows in headings]
        layout = torch.cat([document.step_layout for document in documents])
        vectors: Tensor = self.headings(self.dropout(torch.cat(headings))) + self.step_layout(layout)
        return vectors

    def revise(
        self, draft: Output, steps: Tensor, pairs: Tensor, links: Tensor, lengths: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Return new logits for the pairs and for the steps, in the light of a draft."""
        consumers = draft.consumers[..., :-1].detach().exp()
        paths = drafts.reach(consumers)
        vectors = self.norm(steps + self.branches(drafts.branch_features(steps, consumers, paths)))
        rows = torch.cat([padded[:length] for padded, length in zip(vectors, lengths, strict=True)])
        steps = self.dropout(vectors + run_bilstm(self.lstm, self.dropout(rows), lengths))
        pairs = pairs + _paired(steps, self.source, self.target)
        pairs = pairs + self.paths(drafts.path_features(links, consumers, paths))
        return self.judge(pairs), self.alone(steps)


class TrackerNetwork(nn.Module):
    def __init__(self, shape: Shape, dropout: float, whole_document: bool) -> None:
        super().__init__()
        size = shape.size
        self.dropout = nn.Dropout(dropout)
        self.tokens: Any = nn.ModuleList([nn.LayerNorm(shape.states), nn.Linear(shape.states, 2 * size)])
        self.attention = nn.Linear(2 * size, HEADS)
        self.words, self.cues = nn.Linear(2 * size, size), nn.Linear(shape.cues, size)
        self.norm = nn.LayerNorm(size)
        self.context = nn.LSTM(size, size // 2, bidirectional=True)
        self.antecedents = Antecedents(2 * size)
        self.source, self.target = nn.Linear(size, 2 * size), nn.Linear(size, 2 * size)
        self.distance = nn.Embedding(MAX_DISTANCE + 1, size)
        nn.init.normal_(self.distance.weight, std=0.2)
        self.pairs = nn.Linear(shape.pairs + HEADS, size)
        self.judge = _judge(size)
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

    def _flow(self, documents: Sequence[Document], tokens: Tensor, count: int) -> Tensor:
        mentions = [document.mentions for document in documents]
        rows = _offset_indices(mentions, [len(document.states) for document in documents])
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
        possible = (distances > 0) & (positions < positions.new_tensor(lengths)[:, None, None])

        features = pad_squares([document.pairs for document in documents])
        flow = self._flow(documents, tokens, len(positions))
        pairs = self.distance(distances.clamp(0, MAX_DISTANCE)) + self.pairs(torch.cat([features, flow], -1))
        alone = self.alone(steps)
        if self.whole:
            pairs = pairs + self.whole.pair_layout(
                pad_squares([document.pair_layout for document in documents])
            )
            pairs = pairs + self.whole.gaps(drafts.gap_features(alone[..., 1].detach().float()))
        judged = self.judge(pairs + _paired(steps, self.source, self.target))
        draft = _output(judged, alone, possible, joint=bool(self.whole))
        if not self.whole:
            return [draft]
        links = torch.cat([flow, features[..., self.whole.links]], -1)
        return [draft, _output(*self.whole.revise(draft, steps, pairs, links, lengths), possible, joint=True)]
