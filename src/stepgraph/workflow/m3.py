"""MM-ReS's own model, M3, and the variants that differ in how they encode a step: T3, I3 and M4."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.features.table import Features
from stepgraph.learning.data import TrainingData
from stepgraph.learning.glove import read_glove, word_ids, words_of
from stepgraph.learning.text import text_encoder
from stepgraph.procedure import Procedure, Step
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import targets
from stepgraph.workflow.inputs import MAX_PIECES, mean_images, pretrained_mmbt, segments, word_pieces
from stepgraph.workflow.network import I3Network, M3Network, M4Network, T3Network
from stepgraph.workflow.neural import NeuralModel
from stepgraph.workflow.settings import M3Settings, M4Settings, PointerSettings

S = TypeVar("S", bound=PointerSettings)
Inputs = tuple[Any, ...]
Example = tuple[Inputs, tuple[np.ndarray, np.ndarray]]


class Pointer(NeuralModel[S]):
    @abstractmethod
    def _inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        """The network's arguments."""

    def _examples(self, procedures: Sequence[Procedure], features: Features) -> list[Example]:
        return [(self._inputs(procedure.steps, features), targets(procedure)) for procedure in procedures]

    def _loss(self, example: Example) -> Tensor:
        inputs, labels = example
        logits = self.network(*inputs)
        edges, known = (torch.from_numpy(own).to(logits.device) for own in labels)
        losses = F.binary_cross_entropy_with_logits(logits, edges.float(), reduction="none")
        return losses[known].sum() / edges.sum().clamp(min=1)

    def logits(self, procedure: Procedure, features: Features) -> Tensor:
        logits: Tensor = self.network(*self._inputs(procedure.steps, features))
        return logits


class M3(Pointer[M3Settings]):
    name = "m3"
    network_class: ClassVar[Callable[..., nn.Module]] = M3Network

    def __init__(self, settings: M3Settings, word_vectors: Tensor, vocabulary: Sequence[str] = ()) -> None:
        """The vectors are GloVe's with a `vocabulary`, and those of MiniLM's word pieces without."""
        super().__init__(settings)
        self.rows = {word: row for row, word in enumerate(vocabulary)}
        self.network = type(self).network_class(
            word_vectors, settings.size, settings.layers, settings.dropout
        )

    @classmethod
    def _untrained(cls, settings: M3Settings, data: TrainingData) -> Self:
        if not settings.glove:
            return cls(settings, text_encoder().get_parameter("embeddings.word_embeddings.weight").detach())
        seen = {word for procedure in data.train for step in procedure.steps for word in words_of(step.text)}
        vocabulary, vectors = read_glove(settings.glove.checked(), seen)
        return cls(settings, torch.from_numpy(vectors), vocabulary)

    @classmethod
    def _shaped_like(cls, settings: M3Settings, saved: SavedModel) -> Self:
        vectors = torch.from_numpy(saved.weights["instructions.words.weight"])
        return cls(settings, vectors, saved.config.get("vocabulary", ()))

    def save(self) -> SavedModel:
        saved = super().save()
        return saved._replace(config=saved.config | {"vocabulary": list(self.rows)})

    def _words(self, steps: Sequence[Step]) -> list[Tensor]:
        if not self.rows:
            return word_pieces(steps)
        return [torch.tensor(word_ids(step.text, self.rows)[:MAX_PIECES]) for step in steps]

    def _inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return self._words(steps), mean_images(steps, features)


class T3(M3):
    name, network_class = "t3", T3Network

    def _inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return (self._words(steps),)


class I3(Pointer[PointerSettings]):
    name = "i3"

    def __init__(self, settings: PointerSettings) -> None:
        super().__init__(settings)
        self.network = I3Network(settings.size, settings.layers, settings.dropout)

    def _inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return (mean_images(steps, features),)


class M4(Pointer[M4Settings]):
    name = "m4"

    def __init__(self, settings: M4Settings) -> None:
        super().__init__(settings)
        self.network = M4Network(pretrained_mmbt(settings), settings.size, settings.layers, settings.dropout)

    def _inputs(self, steps: Sequence[Step], features: Features) -> Inputs:
        return (segments(steps, features, self.settings.encoder, with_images=True),)
