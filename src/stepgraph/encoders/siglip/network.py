"""SigLIP, which puts whole images and whole sentences in one space."""

import copy
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerFast, SiglipImageProcessor, SiglipModel

from stepgraph.compute.devices import device
from stepgraph.compute.layers import make_fast
from stepgraph.compute.running import Runner, in_threads
from stepgraph.compute.tensors import mixed_precision
from stepgraph.encoders.pretrained import AS_PINNED, SIGLIP, quiet_transformers

GPU_BATCH = 32


class Siglip:
    """The two encoders. The dot product of an image's vector and a text's is their logit, less a constant."""

    def __init__(self) -> None:
        quiet_transformers()
        folder = SIGLIP.folder()
        self.model = SiglipModel.from_pretrained(folder, **AS_PINNED).eval()
        self.processor = SiglipImageProcessor.from_pretrained(folder)
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        self._tokenizing = threading.Lock()  # A call changes the tokenizer's settings.
        self._runner = cache(self._new_runner)  # A runner remembers how large a batch the GPU can take.

    def image_runner(self, bfloat16: bool) -> Runner[Image.Image, np.ndarray]:
        return self._runner("images", bfloat16, device())

    def text_runner(self, bfloat16: bool) -> Runner[str, np.ndarray]:
        return self._runner("texts", bfloat16, device())

    def regions(
        self, shots: Sequence[tuple[str, np.ndarray]], read: Callable[[str], Image.Image], bfloat16: bool
    ) -> Iterator[np.ndarray]:
        """Yield a unit vector for each box of each pair of an image and its boxes."""
        patches = self._runner("patches", bfloat16, device()).each((image for image, _ in shots), read)
        pairs = zip(patches, (boxes for _, boxes in shots), strict=True)
        return in_threads(lambda pair: self._pool(*pair), pairs)

    @torch.inference_mode()
    def _pool(self, patches: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Let SigLIP's own pooling attend only to the patches inside each box.

        That stands in for the box's crop, and takes one pass for all of an image's boxes.
        """
        head, side = self.model.vision_model.head, math.isqrt(len(patches))
        corners, cells = torch.tensor(boxes)[..., None] * side, torch.arange(side)
        across, down = (
            (corners[:, 2:].minimum(cells + 1) - corners[:, :2].maximum(cells)).clamp(min=0).unbind(1)
        )
        covered = (down[:, :, None] * across[:, None]).flatten(1)
        states, probes = torch.tensor(patches)[None], head.probe.expand(1, len(boxes), -1)
        pooled = head.attention(probes, states, states, attn_mask=(covered + 1e-9).log())[0][0]
        return F.normalize(pooled + head.mlp(head.layernorm(pooled))).half().numpy()

    def _new_runner(self, kind: str, bfloat16: bool, device_name: str) -> Runner[Any, np.ndarray]:
        tower = copy.deepcopy(self.model.text_model if kind == "texts" else self.model.vision_model)
        make_fast(tower.to(device_name).encoder, bfloat16, nn.Linear)
        scale = self.model.logit_scale.exp().item() if kind == "images" else 1

        def forward(inputs: Tensor) -> list[np.ndarray]:
            with mixed_precision(bfloat16):
                output = tower(inputs)
            if kind == "patches":
                return list(output.last_hidden_state.float().numpy(force=True))
            return list((F.normalize(output.pooler_output.float()) * scale).numpy(force=True))

        return Runner(self._tokens if kind == "texts" else self._pixels, forward, GPU_BATCH)

    def _pixels(self, image: Any) -> Tensor:
        pixels: Tensor = self.processor(images=image, return_tensors="pt")["pixel_values"][0]
        return pixels

    def _tokens(self, text: Any) -> Tensor:
        # The model pools the last position, so the padding must be full, as it was in training.
        length = self.model.config.text_config.max_position_embeddings
        with self._tokenizing:
            tokens: Tensor = self.tokenizer(
                text, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )["input_ids"][0]
        return tokens
