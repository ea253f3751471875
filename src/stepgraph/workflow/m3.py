"""Training and using the M3 network."""

from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stepgraph.features.table import Features
from stepgraph.graph import Edge
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, weights_of
from stepgraph.learning.text import text_encoder, tokenizer
from stepgraph.procedure import Procedure
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import WorkflowModel, decode, targets
from stepgraph.workflow.network import IMAGE_SIZE, M3Network
from stepgraph.workflow.settings import M3Settings

MAX_PIECES = 128
Inputs = tuple[list[Tensor], Tensor]


def _inputs(procedure: Procedure, features: Features) -> Inputs:
    pieces = tokenizer()([step.text for step in procedure.steps], truncation=True, max_length=MAX_PIECES)
    images = np.zeros((len(procedure.steps), IMAGE_SIZE), np.float32)  # a step with no image stays zero
    for row, step in enumerate(procedure.steps):
        if step.images:
            images[row] = np.mean([features[image].image_vector for image in step.images], 0)
    return [torch.tensor(ids) for ids in pieces["input_ids"]], F.normalize(torch.from_numpy(images))


class M3(WorkflowModel):
    def __init__(self, settings: M3Settings, word_vectors: Tensor) -> None:
        self.settings = settings
        self.network = M3Network(word_vectors, settings.size, settings.layers, settings.dropout)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: M3Settings) -> tuple[Self, Curve]:
        word_vectors = text_encoder().get_parameter("embeddings.word_embeddings.weight").detach()
        torch.manual_seed(settings.seed)
        model = cls(settings, word_vectors)
        examples = [(_inputs(procedure, features), targets(procedure)) for procedure in data.train]
        optimiser = torch.optim.AdamW(model.network.parameters(), settings.learning_rate, fused=True)

        def validate() -> float:
            return model.validation_f1(data, features)

        return model, fit(
            model.network, optimiser, examples, model._loss, validate, settings.epochs, settings.seed
        )

    def _loss(self, example: tuple[Inputs, tuple[np.ndarray, np.ndarray]]) -> Tensor:
        inputs, labels = example
        edges, known = map(torch.from_numpy, labels)
        losses = F.binary_cross_entropy_with_logits(self.network(*inputs), edges.float(), reduction="none")
        return losses[known].sum() / edges.sum().clamp(min=1)

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        word_vectors = torch.from_numpy(saved.weights["instructions.words.weight"])
        model = cls(M3Settings(**saved.config["settings"]), word_vectors)
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        return SavedModel("m3", {"settings": self.settings.model_dump()}, weights_of(self.network))

    @torch.inference_mode()
    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return decode(self.network(*_inputs(procedure, features)).sigmoid().numpy(), self.settings)
