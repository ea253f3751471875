"""The pretrained text encoders, and their states for each token of a text."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from stepgraph.compute.devices import device
from stepgraph.encoders.pretrained import AS_PINNED, TEXT_ENCODERS, quiet_transformers

MAX_TOKENS = 96
BATCH = 4  # Texts are batched by length, so that little is padding.


@cache
def tokenizer(name: str = "minilm") -> Any:
    quiet_transformers()
    return AutoTokenizer.from_pretrained(TEXT_ENCODERS[name].folder())


def text_encoder(name: str = "minilm", layers: int | None = None) -> nn.Module:
    """Load a pretrained text encoder. With `layers`, keep only that many of its first layers."""
    quiet_transformers()
    depth: dict[str, Any] = {"num_hidden_layers": layers} if layers else {}
    encoder: nn.Module = AutoModel.from_pretrained(
        TEXT_ENCODERS[name].folder(), add_pooling_layer=False, **AS_PINNED, **depth
    )
    return encoder


@cache
def _frozen_encoder(name: str, layers: int, device_name: str) -> nn.Module:
    return text_encoder(name, layers).to(device_name)


@lru_cache(maxsize=8)  # Several models may read one document in turn.
@torch.inference_mode()
def token_states(texts: tuple[str, ...], name: str, layers: int) -> dict[str, np.ndarray]:
    """Encode each text separately, and return a row for each token.

    The columns are the token's `states`, the index of its `text`, and its `span` in that text.
    """
    by_text = {}
    order = sorted(range(len(texts)), key=lambda number: len(texts[number]))
    for start in range(0, len(order), BATCH):
        numbers = order[start : start + BATCH]
        batch = tokenizer(name)(
            [texts[number] for number in numbers],
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        spans = batch.pop("offset_mapping")
        inputs = {key: tensor.to(device()) for key, tensor in batch.items()}
        states = _frozen_encoder(name, layers, device())(**inputs).last_hidden_state.half().cpu()
        for row, (number, mask) in enumerate(zip(numbers, batch["attention_mask"].bool(), strict=True)):
            by_text[number] = states[row, mask], torch.full([int(mask.sum())], number), spans[row, mask]
    columns = zip(*(by_text[number] for number in range(len(texts))), strict=True)
    return {
        key: torch.cat(parts).numpy() for key, parts in zip(("states", "text", "span"), columns, strict=True)
    }


def tunable_encoder(name: str = "minilm", layers: int | None = None) -> nn.Module:
    encoder = text_encoder(name, layers)
    # Words that training never sees must stay comparable with those that it does.
    encoder.get_parameter("embeddings.word_embeddings.weight").requires_grad_(False)
    return encoder
