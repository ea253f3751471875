"""SigLIP, which puts whole images and whole sentences in one space."""

import copy
import threading
from functools import cache
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerFast, SiglipImageProcessor, SiglipModel

from stepgraph.compute.devices import device
from stepgraph.compute.layers import make_fast
from stepgraph.compute.running import Runner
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
        self._runner = cache(self._new_runner)

    def image_runner(self, bfloat16: bool) -> Runner[Image.Image, np.ndarray]:
        return self._runner(True, bfloat16, device())

    def text_runner(self, bfloat16: bool) -> Runner[str, np.ndarray]:
        return self._runner(False, bfloat16, device())

    def _new_runner(self, for_images: bool, bfloat16: bool, device_name: str) -> Runner[Any, np.ndarray]:
        tower = copy.deepcopy(self.model.vision_model if for_images else self.model.text_model).to(
            device_name
        )
        make_fast(tower.encoder, bfloat16, nn.Linear)
        scale = self.model.logit_scale.exp().item() if for_images else 1

        def forward(inputs: Tensor) -> list[np.ndarray]:
            with mixed_precision(bfloat16):
                pooled = tower(inputs).pooler_output
            return list((F.normalize(pooled.float()) * scale).numpy(force=True))

        return Runner(self._pixels if for_images else self._tokens, forward, GPU_BATCH)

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
