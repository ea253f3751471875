"""Steps as tensors, for the paper's neural methods."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stepgraph.core.procedure import Step
from stepgraph.encoders.table import Features
from stepgraph.encoders.text.network import tokenizer, tunable_encoder
from stepgraph.tasks.workflow.images import IMAGE_SIZE, image_vectors, mean_image
from stepgraph.tasks.workflow.mm_res.mmbt import Mmbt, Segment
from stepgraph.tasks.workflow.mm_res.neural import BertSettings

MAX_PIECES = 128
MAX_IMAGES = 16  # of a step, for MMBT


def word_pieces(steps: Sequence[Step], encoder: str = "minilm", special: bool = True) -> list[Tensor]:
    pieces = tokenizer(encoder)(
        [step.text for step in steps], add_special_tokens=special, truncation=True, max_length=MAX_PIECES
    )
    return [torch.tensor(ids, dtype=torch.long) for ids in pieces["input_ids"]]


def mean_images(steps: Sequence[Step], features: Features) -> Tensor:
    return torch.from_numpy(np.stack([mean_image(step, features) for step in steps]))


def segments(steps: Sequence[Step], features: Features, encoder: str, with_images: bool) -> list[Segment]:
    images = [
        torch.from_numpy(image_vectors(step, features)[:MAX_IMAGES])
        if with_images
        else torch.zeros(0, IMAGE_SIZE)
        for step in steps
    ]
    return list(map(Segment, images, word_pieces(steps, encoder, special=False)))


def pretrained_mmbt(settings: BertSettings) -> Mmbt:
    words, bert = tokenizer(settings.encoder), tunable_encoder(settings.encoder, settings.encoder_layers)
    return Mmbt(bert, IMAGE_SIZE, words.cls_token_id, words.sep_token_id)
