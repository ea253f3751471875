"""The pretrained text encoder, as the trainers use it."""

from torch import nn

from stepgraph.features.tokens import text_encoder, tokenizer

__all__ = ["text_encoder", "tokenizer", "tunable_encoder"]


def tunable_encoder(name: str = "minilm", layers: int | None = None) -> nn.Module:
    encoder = text_encoder(name, layers)
    # Words that training never sees must stay comparable with those that it does.
    encoder.get_parameter("embeddings.word_embeddings.weight").requires_grad_(False)
    return encoder
