"""SigLIP, which puts whole images and whole sentences in one space."""

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F
from transformers import PreTrainedTokenizerFast, SiglipImageProcessor, SiglipModel

from stepgraph.pretrained import SIGLIP, quiet_transformers


class Siglip:
    """The dot product of an image's vector and a text's is their logit, less a constant."""

    def __init__(self) -> None:
        quiet_transformers()
        folder = SIGLIP.folder()
        self.model = SiglipModel.from_pretrained(folder).eval()
        self.processor = SiglipImageProcessor.from_pretrained(folder)
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)

    @torch.inference_mode()
    def image_vector(self, image: Image.Image, bfloat16: bool) -> np.ndarray:
        pixels = self.processor(images=image, return_tensors="pt")["pixel_values"]
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            pooled = self.model.vision_model(pixels).pooler_output
        return np.asarray(F.normalize(pooled.float())[0] * self.model.logit_scale.exp())

    @torch.inference_mode()
    def text_vector(self, text: str, bfloat16: bool) -> np.ndarray:
        # The model pools the last position, so the padding must be full, as it was in training.
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(
            text, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            pooled = self.model.text_model(tokens["input_ids"]).pooler_output
        return np.asarray(F.normalize(pooled.float())[0])
