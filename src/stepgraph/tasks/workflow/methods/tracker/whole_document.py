"""The tracker's layers that read the title, the headings and the layout, and that revise its first draft."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stepgraph.compute.sequences import Lstm, run_bilstm
from stepgraph.tasks.workflow.methods.tracker import drafts
from stepgraph.tasks.workflow.methods.tracker.antecedents import HEADS
from stepgraph.tasks.workflow.methods.tracker.documents import Document, Shape
from stepgraph.tasks.workflow.methods.tracker.judging import Output, judge, paired

HEADING_DROPOUT = 0.2  # of documents, in which the network must do without the title and headings


class WholeDocument(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        size, self.links, self.dropout = shape.size, shape.links, nn.Dropout(dropout)
        self.headings = nn.Linear(2 * shape.states, size)
        nn.init.zeros_(self.headings.weight)
        self.step_layout, self.pair_layout = (nn.Linear(count, size) for count in shape.layout)
        self.gaps = nn.Linear(drafts.GAP_FEATURES, size)
        self.branches, self.norm = nn.Linear(3 * size + drafts.BRANCH_FEATURES, size), nn.LayerNorm(size)
        self.lstm = Lstm(size, size // 2, bidirectional=True)
        self.source, self.target = nn.Linear(size, 2 * size), nn.Linear(size, 2 * size)
        self.paths = nn.Linear(HEADS + len(shape.links) + drafts.PATH_FEATURES, size)
        self.judge, self.alone = judge(size), nn.Linear(size, 2)
        self.is_start, self.is_path = nn.Linear(size, 1), nn.Sequential(nn.GELU(), nn.Linear(size, 1))

    def step_vectors(self, documents: Sequence[Document]) -> Tensor:
        headings = [document.headings for document in documents]
        if self.training:
            headings = [rows * (torch.rand_like(rows[:1, :1]) >= HEADING_DROPOUT) for rows in headings]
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
        pairs = pairs + paired(steps, self.source, self.target)
        pairs = pairs + self.paths(drafts.path_features(links, consumers, paths))
        return self.judge(pairs), self.alone(steps)
