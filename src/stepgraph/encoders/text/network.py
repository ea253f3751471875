"""The pretrained text encoders, as networks that a method can train."""

from functools import cache
from typing import Any

from torch import nn
from transformers import AutoModel, AutoTokenizer

from stepgraph.encoders.pretrained import AS_PINNED, TEXT_ENCODERS, quiet_transformers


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


def tunable_encoder(name: str = "minilm", layers: int | None = None) -> nn.Module:
    encoder = text_encoder(name, layers)
    # Words that training never sees must stay comparable with those that it does.
    encoder.get_parameter("embeddings.word_embeddings.weight").requires_grad_(False)
    return encoder


def width_of(encoder: nn.Module) -> int:
    return encoder.get_parameter("embeddings.word_embeddings.weight").shape[1]
