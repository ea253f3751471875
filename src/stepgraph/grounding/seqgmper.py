"""Training and using the SeqGMPER networks."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stepgraph.features.extract import ImageFeatures, name_vectors
from stepgraph.features.regions import GLIP_WORD_SIZE
from stepgraph.features.table import Features, region_size
from stepgraph.grounding.base import GroundingModel, given_spans
from stepgraph.grounding.boxes import give_boxes, matches, separate_regions
from stepgraph.grounding.crf import to_spans
from stepgraph.grounding.inputs import (
    Document,
    StepInput,
    box_labelled,
    step_inputs,
    step_tags,
    tagged_documents,
    unboxed_entity,
)
from stepgraph.grounding.network import PaperNetwork, SeqGmperNetwork, SequenceNetwork
from stepgraph.grounding.settings import SETTINGS, SeqGmperSettings
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, two_rates, weights_of
from stepgraph.learning.text import tunable_encoder
from stepgraph.procedure import Entity, Procedure
from stepgraph.storage.models import SavedModel


class SeqGmper(GroundingModel):
    name = "seqgmper"

    def __init__(self, settings: SeqGmperSettings, region_size: int) -> None:
        self.settings, self.region_size = settings, region_size
        encoder, word_size = None, GLIP_WORD_SIZE
        if settings.encoder != "glip":
            encoder = tunable_encoder(settings.encoder)
            word_size = encoder.get_parameter("embeddings.word_embeddings.weight").shape[1]
        shape = settings.model_dump(include={"size", "dropout", "tsff", "vsff"})
        self.network = self._network(encoder, word_size, shape)

    def _network(self, encoder: nn.Module | None, word_size: int, shape: dict[str, Any]) -> SequenceNetwork:
        return SeqGmperNetwork(encoder, word_size, self.region_size, **shape)

    def _names(self, entities: list[Entity]) -> Tensor:
        return torch.from_numpy(name_vectors([entity.text for entity in entities]))

    def _choose(self, boxes: np.ndarray, chances: np.ndarray) -> list[int]:
        return separate_regions(boxes, chances)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: SeqGmperSettings) -> tuple[Self, Curve]:
        documents = tagged_documents(data.train, features, settings.regions, settings.encoder)
        torch.manual_seed(settings.seed)
        model = cls(settings, region_size(features))
        optimiser = two_rates(
            model.network, "encoder.", settings.encoder_learning_rate, settings.learning_rate
        )

        def validate() -> float:
            return model.validation_f1(data, features)

        return model, fit(
            model.network, optimiser, documents, model.loss, validate, settings.epochs, settings.seed
        )

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        kind: Any = SETTINGS[cls.name]
        model = cls(kind(**saved.config["settings"]), saved.config["region_size"])
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        config = {"settings": self.settings.model_dump(), "region_size": self.region_size}
        return SavedModel(self.name, config, weights_of(self.network))

    def _encode(self, document: Document) -> tuple[dict[int, Tensor], dict[int, Tensor]]:
        """The fused words of each step, and the fused regions of each step that has an image."""
        words = self.network.words([item.text for item in document.values()])
        images = {number: item.image for number, item in document.items() if item.image}
        regions = self.network.regions(list(images.values()))
        return dict(zip(document, words, strict=True)), dict(zip(images, regions, strict=True))

    def _ground(
        self, item: StepInput, entities: list[Entity], words: Tensor, regions: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert item.image
        spans = [item.word_span(entity) for entity in entities]
        return self.network.ground(words, spans, self._names(entities).to(words.device), item.image, regions)

    def loss(self, document: Document) -> Tensor:
        """Equation 9, the sum of three losses. Each is masked to the steps that have its labels."""
        words, regions = self._encode(document)
        tagged = {number: item for number, item in document.items() if item.step.entities is not None}
        tags = [step_tags(item.step, item.words) for item in tagged.values()]
        entity_loss = self.network.crf.loss(self.network.tag_scores([words[n] for n in tagged]), tags).mean()

        groundable_losses, grounding_losses = [], []
        for number, item in tagged.items():
            if not (item.image and (entities := box_labelled(item.step))):
                continue
            groundable, in_region = self._ground(item, entities, words[number], regions[number])
            boxes = item.image.boxes.numpy(force=True)
            visible = torch.tensor([bool(entity.boxes) for entity in entities])
            right = torch.tensor(np.array([matches(boxes, entity.boxes or []) for entity in entities]))
            groundable_losses.append(_cross_entropy(groundable, visible))
            grounding_losses.append(_cross_entropy(in_region, right)[visible].sum(1))
        return entity_loss + _mean(groundable_losses) + _mean(grounding_losses)

    def candidates(self, name: str, image: ImageFeatures) -> np.ndarray:
        return image.boxes[: self.settings.regions]

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        found = given_spans(procedure)
        if not (document := step_inputs(procedure, features, self.settings.regions, self.settings.encoder)):
            return found
        words, regions = self._encode(document)
        tag_scores = self.network.tag_scores(list(words.values()))
        for (number, item), scores in zip(document.items(), tag_scores, strict=True):
            if item.step.entities is None:
                spans = to_spans(self.network.crf.decode(scores))
                found[number] = [unboxed_entity(item.step.text, item.words, span) for span in spans]
            if found[number] and item.image:
                boxes = item.image.boxes.numpy()
                groundable, in_region = self._ground(item, found[number], words[number], regions[number])
                for entity, chance, row in zip(
                    found[number], groundable.sigmoid(), in_region.sigmoid().numpy(), strict=True
                ):
                    if self.all_visible or chance > self.settings.groundable_threshold:
                        chosen = self._choose(boxes, row)
                        give_boxes(entity, boxes[chosen], row[chosen])
        return found


class PaperSeqGmper(SeqGmper):
    name = "seqgmper_paper"

    def _network(self, encoder: nn.Module | None, word_size: int, shape: dict[str, Any]) -> SequenceNetwork:
        assert self.settings.regions
        return PaperNetwork(encoder, word_size, self.region_size, self.settings.regions, **shape)

    def _names(self, entities: list[Entity]) -> Tensor:
        """It asks the detector about no name, so any encoder's regions will do."""
        return torch.zeros(len(entities), 0)

    def _choose(self, boxes: np.ndarray, chances: np.ndarray) -> list[int]:
        """Every region over 0.5, which may be none."""
        return [int(region) for region in np.argsort(-chances, kind="stable") if chances[region] > 0.5]


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth.float().to(logits.device), reduction="none")


def _mean(losses: list[Tensor]) -> Tensor:
    joined = torch.cat(losses) if losses else torch.zeros(0)
    return joined.sum() / max(len(joined), 1)
