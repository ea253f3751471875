"""A tagger, and then entity-aware visual grounding (EVG), which sees one step at a time."""

from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from stepgraph.compute.tensors import device_of, moved
from stepgraph.core.errors import StepgraphError
from stepgraph.core.geometry import MIN_IOU, iou
from stepgraph.core.procedure import Entity, Procedure, Step
from stepgraph.encoders.describer import region_size
from stepgraph.encoders.table import Features, ImageFeatures, first_image
from stepgraph.encoders.text.network import tokenizer, tunable_encoder
from stepgraph.tasks.grounding.boxes import give_boxes
from stepgraph.tasks.grounding.methods.bert_crf import BertCrf
from stepgraph.tasks.grounding.model import GroundingModel
from stepgraph.tasks.grounding.seq_gmper.inputs import box_labelled
from stepgraph.tasks.grounding.seq_gmper.network import HEADS, encode_windows
from stepgraph.tasks.grounding.seq_gmper.taggers import WORD_VECTORS, TaggerSettings
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.loop import fit, two_rates
from stepgraph.training.model import State
from stepgraph.training.neural import NeuralModel

MAX_PIECES = 128
STEPS_PER_UPDATE = 4


class EvgSettings(TaggerSettings):
    size: int = Field(ge=8, multiple_of=8)
    regions: int = Field(ge=1)


class EvgState(State):
    region_size: int


class Question(NamedTuple):
    """The network's input: some entities, and the regions of the photo to find them in."""

    pairs: list[Tensor]  # for each, the word pieces of its name and its step
    regions: Tensor


class EvgNetwork(nn.Module):
    def __init__(self, settings: EvgSettings, region_size: int) -> None:
        super().__init__()
        self.encoder, size = tunable_encoder(settings.encoder), settings.size
        word_size = self.encoder.get_parameter(f"{WORD_VECTORS}.weight").shape[1]
        self.word = nn.Linear(word_size, size)
        self.region = nn.Sequential(
            nn.LayerNorm(region_size), nn.Dropout(settings.dropout), nn.Linear(region_size, size)
        )
        self.crossmodal = nn.TransformerDecoderLayer(
            size, HEADS, 2 * size, settings.dropout, batch_first=True
        )
        self.groundable = nn.Linear(size, 1)
        self.columns = nn.Linear(size, settings.regions)  # one for each rank

    def forward(self, question: Question) -> tuple[Tensor, Tensor]:
        """Return the logits that each entity is groundable, and its logits over the regions."""
        words = self.word(pad_sequence(encode_windows(self.encoder, question.pairs), batch_first=True))
        padding = pad_sequence([torch.zeros_like(pair, dtype=torch.bool) for pair in question.pairs], True, 1)
        regions = self.region(question.regions).expand(len(words), -1, -1)
        summary = self.crossmodal(words, regions, tgt_key_padding_mask=padding)[:, 0]
        return self.groundable(summary)[:, 0], self.columns(summary)[:, : len(question.regions)]


class Evg(NeuralModel, GroundingModel):
    settings_class, state_class = EvgSettings, EvgState
    settings: EvgSettings

    @classmethod
    def untrained(cls, data: TrainingData, features: Features, settings: EvgSettings) -> Self:
        return cls(settings, EvgState(region_size=region_size(features)))

    def build(self) -> nn.Module:
        self.tagger = BertCrf(self.settings, State())
        self.grounder = EvgNetwork(self.settings, self.state.region_size)
        return nn.ModuleDict({"tagger": self.tagger.network, "grounder": self.grounder})

    def fit(self, data: TrainingData, features: Features) -> Curve:
        steps = [step for procedure in data.train for step in procedure.steps if box_labelled(step)]
        if not steps:
            raise StepgraphError("evg: no step in the training split has a photo with box labels")
        self.tagger.fit(data, features)
        settings = self.settings
        return fit(
            self.grounder,
            two_rates(self.grounder, "encoder.", settings.encoder_learning_rate, settings.learning_rate),
            [steps[first : first + STEPS_PER_UPDATE] for first in range(0, len(steps), STEPS_PER_UPDATE)],
            lambda batch: torch.cat([self._losses(step, features) for step in batch]).mean(),
            lambda: self.validation_f1(data, features),
            settings.epochs,
            settings.seed,
        )

    def _question(self, step: Step, entities: list[Entity], image: ImageFeatures) -> Question:
        pairs = tokenizer(self.settings.encoder)(
            [entity.text for entity in entities],
            [step.text] * len(entities),
            truncation=True,
            max_length=MAX_PIECES,
        )
        regions = torch.tensor(image.features[: self.settings.regions]).float()
        return Question([torch.tensor(pieces) for pieces in pairs["input_ids"]], regions)

    def _losses(self, step: Step, features: Features) -> Tensor:
        """Return each entity's loss. The target is the right regions, in proportion to their IoU."""
        entities, image = box_labelled(step), first_image(features, step)
        question = self._question(step, entities, image)
        boxes = image.boxes[: self.settings.regions]
        overlaps = torch.tensor(np.array([iou(boxes, e.boxes or []).max(1, initial=0) for e in entities]))
        targets = F.normalize((overlaps * (overlaps > MIN_IOU)).float(), p=1)
        visible = torch.tensor([float(bool(entity.boxes)) for entity in entities])
        question, targets, visible = moved((question, targets, visible), device_of(self.grounder))
        groundable, in_region = self.grounder(question)
        divergence = F.kl_div(in_region.log_softmax(1), targets, reduction="none").sum(1)
        return divergence + F.binary_cross_entropy_with_logits(groundable, visible, reduction="none")

    def candidates(self, name: str, image: ImageFeatures) -> np.ndarray:
        return image.boxes[: self.settings.regions]

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        step_entities = self.tagger.entities(procedure, features)
        for step, entities in zip(procedure.steps, step_entities, strict=True):
            if step.images and entities:
                image = first_image(features, step)
                groundable, in_region = self.grounder(self._question(step, entities, image))
                for entity, logit, row in zip(
                    entities, groundable, in_region.softmax(1).numpy(), strict=True
                ):
                    if self.all_visible or logit > 0:
                        give_boxes(entity, image.boxes[[row.argmax()]], row[[row.argmax()]])
        return step_entities


METHOD = Evg
