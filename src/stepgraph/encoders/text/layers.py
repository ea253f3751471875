"""Transformer layers shaped as BERT's and BART's are, with BART's names for their weights."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Memory(NamedTuple):
    """Keys and values to attend to, as (batch, heads, length, size)."""

    keys: Tensor
    values: Tensor

    def extended(self, later: "Memory") -> "Memory":
        return Memory(*(torch.cat(parts, 2) for parts in zip(self, later, strict=True)))


class Attention(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.q_proj: nn.Module = nn.Linear(size, size)
        self.k_proj: nn.Module = nn.Linear(size, size)
        self.v_proj: nn.Module = nn.Linear(size, size)
        self.out_proj: nn.Module = nn.Linear(size, size)

    def _split(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, 2, (self.heads, -1)).transpose(1, 2)

    def memory(self, context: Tensor) -> Memory:
        return Memory(self._split(self.k_proj(context)), self._split(self.v_proj(context)))

    def forward(self, states: Tensor, memory: Memory, mask: Tensor | None) -> Tensor:
        """Attend to the places that `mask`, of (batch, length), marks. With none, attend only backwards."""
        attended = F.scaled_dot_product_attention(
            self._split(self.q_proj(states)),
            *memory,
            attn_mask=None if mask is None else mask[:, None, None],
            dropout_p=self.dropout * self.training,
            is_causal=mask is None and states.shape[1] > 1,
        )
        projected: Tensor = self.out_proj(attended.transpose(1, 2).flatten(2))
        return projected


class _Layer(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = Attention(size, heads, dropout), nn.LayerNorm(size)
        self.fc1, self.fc2 = nn.Linear(size, 4 * size), nn.Linear(4 * size, size)
        self.final_layer_norm, self.dropout = nn.LayerNorm(size), nn.Dropout(dropout)

    def _attend(self, states: Tensor, memory: Memory, mask: Tensor | None) -> Tensor:
        attended: Tensor = self.self_attn_layer_norm(
            states + self.dropout(self.self_attn(states, memory, mask))
        )
        return attended

    def _feed_forward(self, states: Tensor) -> Tensor:
        fed: Tensor = self.final_layer_norm(states + self.dropout(self.fc2(F.gelu(self.fc1(states)))))
        return fed


class EncoderLayer(_Layer):
    """It is a cross-modal layer when `context` is another modality's states."""

    def forward(self, states: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        return self._feed_forward(self._attend(states, self.self_attn.memory(context), mask))


class DecoderLayer(_Layer):
    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__(size, heads, dropout)
        self.encoder_attn, self.encoder_attn_layer_norm = Attention(size, heads, dropout), nn.LayerNorm(size)

    def forward(
        self, states: Tensor, source: Memory, mask: Tensor, past: Memory | None
    ) -> tuple[Tensor, Memory]:
        """Read a whole sequence, or with `past` its next place. Return the states and the new `past`."""
        own = self.self_attn.memory(states)
        states = self._attend(states, own := past.extended(own) if past else own, None)
        states = self.encoder_attn_layer_norm(states + self.dropout(self.encoder_attn(states, source, mask)))
        return self._feed_forward(states), own
