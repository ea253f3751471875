"""The pretrained text encoder."""

from functools import cache
from typing import Any

from torch import nn
from transformers import AutoModel, AutoTokenizer

from stepgraph.pretrained import MINILM, quiet_transformers


@cache
def tokenizer() -> Any:
    quiet_transformers()
    return AutoTokenizer.from_pretrained(MINILM.folder())


def text_encoder() -> nn.Module:
    quiet_transformers()
    encoder: nn.Module = AutoModel.from_pretrained(MINILM.folder(), add_pooling_layer=False)
    return encoder
