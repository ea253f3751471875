"""BERT and RoBERTa for inference, straight from their files.

Importing transformers takes longer than all the rest of a short prediction, so this does without it. It also
needs no padding, since the passages of a document go through each linear layer end to end.
"""

import json
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional as F

ROWS = 32  # Inputs are rounded up to a multiple of this, since the CPU compiles a kernel for each new shape.


def _usual_name(name: str) -> str:
    """Return a weight's name without its model's prefix. BERT's file has older names for the norms."""
    name = re.sub(r"^(bert|roberta)\.", "", name)
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


class FrozenEncoder:
    def __init__(self, folder: Path, layers: int, device: str, dtype: torch.dtype) -> None:
        """Load the first `layers` layers. Only the linear layers compute in `dtype`."""
        config = json.loads((folder / "config.json").read_bytes())
        self.layers, self.device, self.dtype = layers, device, dtype
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self.first_position = config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
        used = ("embeddings.", *(f"encoder.layer.{layer}." for layer in range(layers)))
        self.weights: dict[str, Tensor] = {}
        with safe_open(folder / "model.safetensors", "pt") as file:
            for stored_name in file.keys():  # noqa: SIM118
                if (name := _usual_name(stored_name)).startswith(used):
                    is_linear = name.startswith("encoder.") and "LayerNorm" not in name
                    weight = file.get_tensor(stored_name)
                    self.weights[name] = weight.to(device, dtype if is_linear else torch.float32)

    def _linear(self, name: str, rows: Tensor) -> Tensor:
        return F.linear(rows.to(self.dtype), self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, rows: Tensor) -> Tensor:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(rows, rows.shape[1:], scale, shift, self.epsilon)

    def _attention(self, name: str, rows: Tensor, lengths: Sequence[int]) -> Tensor:
        projections = (
            self._linear(f"{name}.{part}", rows).float().unflatten(1, (self.heads, -1)).transpose(0, 1)[None]
            for part in ("query", "key", "value")
        )
        passages = zip(*(projection.split(list(lengths), 2) for projection in projections), strict=True)
        attended = torch.cat([F.scaled_dot_product_attention(*passage) for passage in passages], 2)
        return attended[0].transpose(0, 1).flatten(1)

    @torch.inference_mode()
    def __call__(self, passages: Sequence[Sequence[int]]) -> Tensor:
        """Return a state for each token of the passages, end to end. No passage sees another."""
        count = sum(map(len, passages))
        passages = [*passages, [0] * (ROWS - count % ROWS)]
        lengths = [len(passage) for passage in passages]
        tokens = torch.tensor(list(chain(*passages)), device=self.device)
        positions = torch.tensor(list(chain(*map(range, lengths))), device=self.device) + self.first_position
        rows = self._norm(
            "embeddings",
            self.weights["embeddings.word_embeddings.weight"][tokens]
            + self.weights["embeddings.token_type_embeddings.weight"][0]
            + self.weights["embeddings.position_embeddings.weight"][positions],
        )
        for layer in (f"encoder.layer.{number}" for number in range(self.layers)):
            attended = self._attention(f"{layer}.attention.self", rows, lengths)
            output = f"{layer}.attention.output"
            rows = self._norm(output, rows + self._linear(f"{output}.dense", attended))
            hidden = F.gelu(self._linear(f"{layer}.intermediate.dense", rows))
            rows = self._norm(f"{layer}.output", rows + self._linear(f"{layer}.output.dense", hidden))
        return rows[:count]
