"""Training and using the SeqGMPER network."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from stepgraph.errors import StepgraphError
from stepgraph.features.extract import name_vectors
from stepgraph.features.table import Features
from stepgraph.grounding.base import GroundingModel
from stepgraph.grounding.boxes import iou, matches, to_box
from stepgraph.grounding.crf import to_spans, to_tags
from stepgraph.grounding.inputs import StepInput, step_inputs
from stepgraph.grounding.network import SeqGmperNetwork
from stepgraph.grounding.settings import SeqGmperSettings
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, two_rates, weights_of
from stepgraph.learning.text import tunable_encoder
from stepgraph.procedure import Entity, Procedure
from stepgraph.storage.models import SavedModel

MAX_BOXES = 4
Document = Mapping[int, StepInput]


class SeqGmper(GroundingModel):
    def __init__(self, settings: SeqGmperSettings, region_size: int) -> None:
        self.settings, self.region_size = settings, region_size
        encoder = tunable_encoder()
        embeddings = encoder.get_parameter("embeddings.word_embeddings.weight")
        shape = settings.model_dump(include={"size", "dropout", "tsff", "vsff"})
        self.network = SeqGmperNetwork(encoder, embeddings.shape[1], region_size, **shape)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: SeqGmperSettings) -> tuple[Self, Curve]:
        documents = [step_inputs(procedure, features) for procedure in data.train]
        documents = [d for d in documents if any(item.step.entities is not None for item in d.values())]
        if not documents:
            raise StepgraphError("no step in the training split has both words and labelled entities")
        region_size = name_vectors([]).shape[1]
        torch.manual_seed(settings.seed)
        model = cls(settings, region_size)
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
        model = cls(SeqGmperSettings(**saved.config["settings"]), saved.config["region_size"])
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        config = {"settings": self.settings.model_dump(), "region_size": self.region_size}
        return SavedModel("seqgmper", config, weights_of(self.network))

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
        names = torch.from_numpy(name_vectors([entity.text for entity in entities]))
        return self.network.ground(words, [item.word_span(e) for e in entities], names, item.image, regions)

    def loss(self, document: Document) -> Tensor:
        """Equation 9, the sum of three losses. Each is masked to the steps that have its labels."""
        words, regions = self._encode(document)
        tagged = {number: item for number, item in document.items() if item.step.entities is not None}
        tags = [
            torch.tensor(to_tags(map(item.word_span, item.step.entities or []), len(item.words)))
            for item in tagged.values()
        ]
        entity_loss = self.network.crf.loss(self.network.tag_scores([words[n] for n in tagged]), tags).mean()

        groundable_losses, grounding_losses = [], []
        for number, item in tagged.items():
            entities = [e for e in item.step.entities or [] if e.boxes is not None and not e.image]
            if not (entities and item.image):
                continue
            groundable, in_region = self._ground(item, entities, words[number], regions[number])
            visible = torch.tensor([bool(entity.boxes) for entity in entities])
            right = torch.tensor(
                np.array([matches(item.image.boxes.numpy(), e.boxes or []) for e in entities])
            )
            groundable_losses.append(_cross_entropy(groundable, visible))
            grounding_losses.append(_cross_entropy(in_region, right)[visible].sum(1))
        return entity_loss + _mean(groundable_losses) + _mean(grounding_losses)

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        found = [
            [e.model_copy(update={"boxes": []}) for e in step.entities or []] for step in procedure.steps
        ]
        if not (document := step_inputs(procedure, features)):
            return found
        words, regions = self._encode(document)
        tag_scores = self.network.tag_scores(list(words.values()))
        for (number, item), scores in zip(document.items(), tag_scores, strict=True):
            if item.step.entities is None:
                spans = to_spans(self.network.crf.decode(scores))
                found[number] = [item.entity(span).model_copy(update={"boxes": []}) for span in spans]
            if found[number] and item.image:
                groundable, in_region = self._ground(item, found[number], words[number], regions[number])
                for entity, chance, row in zip(
                    found[number], groundable.sigmoid(), in_region.sigmoid(), strict=True
                ):
                    if chance > self.settings.groundable_threshold:
                        _give_boxes(entity, item.image.boxes.numpy(), row.numpy())
        return found


def _give_boxes(entity: Entity, boxes: np.ndarray, chances: np.ndarray) -> None:
    """The likeliest region, then any other over the paper's 0.5 that is a separate object."""
    best, *others = np.argsort(-chances, kind="stable")
    chosen = [best]
    for region in others:
        if (
            len(chosen) < MAX_BOXES
            and chances[region] > 0.5
            and iou(boxes[region], boxes[chosen]).max() < 0.2
        ):
            chosen.append(region)
    entity.boxes = [to_box(boxes[region]) for region in chosen]
    entity.box_scores = [round(float(chances[region]), 3) for region in chosen]


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")


def _mean(losses: list[Tensor]) -> Tensor:
    joined = torch.cat([torch.zeros(0), *losses])
    return joined.sum() / max(len(joined), 1)
