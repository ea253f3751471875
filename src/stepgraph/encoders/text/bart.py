"""BART, in parts, so that a method can put regions among its words and pointers in its output."""

from collections.abc import Sequence
from functools import cache
from typing import cast

from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from stepgraph.encoders.pretrained import BART
from stepgraph.encoders.text.layers import DecoderLayer, EncoderLayer, Memory

SIZE, HEADS, LAYERS, PIECES = 768, 12, 6, 50265
POSITIONS, FIRST_POSITION = 1026, 2
START, STOP = 0, 2  # the pieces that frame a text


@cache
def _tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(BART.folder() / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # "<s>" in a user's text stays text.
    return tokenizer


def pieces_of(words: Sequence[str]) -> list[list[int]]:
    """Return each word's pieces, as it would have them after a space."""
    encodings = _tokenizer().encode_batch([f" {word}" for word in words], add_special_tokens=False)
    return [encoding.ids for encoding in encodings]


class Stack(nn.Module):
    def __init__(self, layers: Sequence[nn.Module], dropout: float) -> None:
        super().__init__()
        self.embed_positions, self.layernorm_embedding = nn.Embedding(POSITIONS, SIZE), nn.LayerNorm(SIZE)
        self.layers, self.dropout = nn.ModuleList(layers), nn.Dropout(dropout)

    def placed(self, embeddings: Tensor, first: int = 0) -> Tensor:
        """Return what the first layer reads, for embeddings at the positions from `first`."""
        positions = self.embed_positions.weight[FIRST_POSITION + first :][: embeddings.shape[1]]
        states: Tensor = self.dropout(self.layernorm_embedding(embeddings + positions))
        return states


class Bart(nn.Module):
    """The first layers of bart-base's encoder and decoder."""

    def __init__(self, encoder_layers: int, decoder_layers: int, dropout: float) -> None:
        super().__init__()
        # Words that training never sees must stay comparable with those that it does.
        self.shared = nn.Embedding(PIECES, SIZE).requires_grad_(False)
        self.encoder = Stack([EncoderLayer(SIZE, HEADS, dropout) for _ in range(encoder_layers)], dropout)
        self.decoder = Stack([DecoderLayer(SIZE, HEADS, dropout) for _ in range(decoder_layers)], dropout)
        with safe_open(BART.folder() / "model.safetensors", "pt") as file:
            stored = {name.removeprefix("model."): name for name in list(file.keys())}
            self.load_state_dict({name: file.get_tensor(stored[name]) for name in self.state_dict()})

    def memories(self, states: Tensor) -> list[Memory]:
        """Return what each layer of the decoder attends to, of the encoder's last states."""
        return [cast(DecoderLayer, layer).encoder_attn.memory(states) for layer in self.decoder.layers]
