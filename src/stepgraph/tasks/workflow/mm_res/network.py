"""The networks of MM-ReS (Pan et al. 2020, sections 4 and 5.2). docs/models.md lists our departures."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stepgraph.compute.sequences import Lstm, run_bilstm
from stepgraph.compute.tensors import moved
from stepgraph.tasks.workflow.mm_res.mmbt import Mmbt, Segment

HEADS = 4
IMAGE_SIZE = 2048
MAX_DISTANCE = 8
MMBT_BATCH = 32  # steps


class InstructionEncoder(nn.Module):
    """A BiLSTM over fixed word vectors, pooled by self-attention (section 4.3)."""

    def __init__(self, word_vectors: Tensor, size: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(word_vectors)
        self.prepare = nn.Sequential(nn.LayerNorm(word_vectors.shape[1]), nn.Dropout(dropout))
        self.lstm = Lstm(word_vectors.shape[1], size // 2, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1))

    def forward(self, steps: list[Tensor]) -> Tensor:
        lengths = [len(step) for step in steps]
        states = run_bilstm(self.lstm, self.prepare(self.words(torch.cat(steps))), lengths)
        padding = torch.arange(states.shape[1]) >= torch.tensor(lengths)[:, None]
        weights = (
            self.attention(states).masked_fill(moved(padding[..., None], states.device), -math.inf).softmax(1)
        )
        pooled: Tensor = (weights * states).sum(1)
        return pooled


class GatedAttention(nn.Module):
    """A layer of the encoder or decoder: attention, a fusion gate and normalisation (sections 4.4, 4.5)."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, HEADS, dropout)
        self.gate = nn.Linear(2 * size, size)
        self.norm = nn.LayerNorm(size)

    def forward(self, steps: Tensor, context: Tensor) -> Tensor:
        attended = self.attention(steps, context, context, need_weights=False)[0]
        gate = self.gate(torch.cat([steps, attended], -1)).sigmoid()
        fused: Tensor = self.norm(gate * steps + (1 - gate) * attended)
        return fused


def sinusoids(count: int, size: int) -> Tensor:
    angles = torch.arange(count)[:, None] / 100 ** (torch.arange(0, size, 2) / size)
    return torch.cat([angles.sin(), angles.cos()], 1)


class RecipeNetwork(nn.Module):
    """The recipe encoder and the relation decoder (sections 4.4, 4.5). A subclass encodes the steps."""

    def __init__(self, size: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(GatedAttention(size, dropout) for _ in range(layers))
        self.decoder = nn.ModuleList(GatedAttention(size, dropout) for _ in range(layers))
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(size, size, bias=False)
        # Equations 2 and 3 multiply two ReLUs, so without a bias no probability could fall below a half.
        self.distance_bias = nn.Parameter(torch.tensor([0.0, -0.5] + [-4.0] * (MAX_DISTANCE - 1)))

    def point(self, steps: Tensor) -> Tensor:
        """Return logits whose cell (i, j), for i < j, says that step j needs step i."""
        count, size = steps.shape
        encoded = decoded = steps + moved(sinusoids(count, size), steps.device).to(steps.dtype)
        for layer in self.encoder:
            encoded = layer(encoded, encoded)
        for layer in self.decoder:
            decoded = layer(decoded, encoded)
        positions = torch.arange(count, device=steps.device)
        distance = (positions - positions[:, None]).clamp(0, MAX_DISTANCE)
        pointer = self.key(encoded).relu() @ self.query(decoded).relu().T / math.sqrt(size)
        logits: Tensor = pointer + self.distance_bias[distance]
        return logits


def _fusion(inputs: int, size: int, dropout: float) -> nn.Module:
    """Return two feed-forward layers that map a step's features to its embedding (section 4.3)."""
    return nn.Sequential(
        nn.Dropout(dropout), nn.Linear(inputs, size), nn.ReLU(), nn.Linear(size, size), nn.LayerNorm(size)
    )


class T3Network(RecipeNetwork):
    def __init__(self, word_vectors: Tensor, size: int, layers: int, dropout: float) -> None:
        super().__init__(size, layers, dropout)
        self.instructions = InstructionEncoder(word_vectors, size, dropout)
        self.text_projection = nn.Linear(size, size)
        self.fusion = _fusion(size, size, dropout)

    def forward(self, words: list[Tensor]) -> Tensor:
        return self.point(self.fusion(self.text_projection(self.instructions(words))))


class I3Network(RecipeNetwork):
    def __init__(self, size: int, layers: int, dropout: float) -> None:
        super().__init__(size, layers, dropout)
        self.image_projection = nn.Linear(IMAGE_SIZE, size)
        self.fusion = _fusion(size, size, dropout)

    def forward(self, images: Tensor) -> Tensor:
        return self.point(self.fusion(self.image_projection(images)))


class M3Network(RecipeNetwork):
    def __init__(self, word_vectors: Tensor, size: int, layers: int, dropout: float) -> None:
        super().__init__(size, layers, dropout)
        self.instructions = InstructionEncoder(word_vectors, size, dropout)
        self.text_projection = nn.Linear(size, size)
        self.image_projection = nn.Linear(IMAGE_SIZE, size)
        self.fusion = _fusion(2 * size, size, dropout)

    def forward(self, words: list[Tensor], images: Tensor) -> Tensor:
        text = self.text_projection(self.instructions(words))
        return self.point(self.fusion(torch.cat([text, self.image_projection(images)], -1)))


class M4Network(RecipeNetwork):
    def __init__(self, mmbt: Mmbt, size: int, layers: int, dropout: float) -> None:
        super().__init__(size, layers, dropout)
        self.mmbt = mmbt
        self.projection = nn.Sequential(nn.Dropout(dropout), nn.Linear(mmbt.size, size), nn.LayerNorm(size))

    def forward(self, steps: Sequence[Segment]) -> Tensor:
        # As in MMBT, the images are the first segment and the words the second.
        pairs = [(Segment(images, words[:0]), Segment(images[:0], words)) for images, words in steps]
        fused = [self.mmbt(pairs[start : start + MMBT_BATCH]) for start in range(0, len(pairs), MMBT_BATCH)]
        return self.point(self.projection(torch.cat(fused)))


class ImagePairNetwork(nn.Module):
    """I2: two feed-forward layers over the image vectors of two steps."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2 * IMAGE_SIZE, size), nn.ReLU(), nn.Dropout(dropout), nn.Linear(size, 1)
        )

    def forward(self, pairs: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        logits: Tensor = self.layers(torch.stack([torch.cat(pair) for pair in pairs]))
        return logits[:, 0]


class MmbtPairNetwork(nn.Module):
    """T2 and M2: both steps in one sequence, and then two hidden layers."""

    def __init__(self, mmbt: Mmbt, size: int, dropout: float) -> None:
        super().__init__()
        self.mmbt = mmbt
        hidden = [nn.Linear(mmbt.size, size), nn.ReLU(), nn.Linear(size, size), nn.ReLU()]
        self.layers = nn.Sequential(nn.Dropout(dropout), *hidden, nn.Linear(size, 1))

    def forward(self, pairs: Sequence[tuple[Segment, Segment]]) -> Tensor:
        logits: Tensor = self.layers(self.mmbt(pairs))
        return logits[:, 0]
