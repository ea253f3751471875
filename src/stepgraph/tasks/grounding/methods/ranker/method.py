"""Training and using the ranker."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from stepgraph.compute.tensors import device_of, moved
from stepgraph.core.console import progress, say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Entity, Procedure
from stepgraph.encoders.back_ends.owlvit.back_end import name_vectors
from stepgraph.encoders.settings import EncoderLayers
from stepgraph.encoders.table import Features, ImageFeatures
from stepgraph.evaluation.counts import columns, count, pooled_f1
from stepgraph.tasks.grounding.boxes import give_boxes, merged, separate_regions
from stepgraph.tasks.grounding.methods.ranker.evidence import candidate_regions, name_logits
from stepgraph.tasks.grounding.methods.ranker.examples import Examples, Look, examples, looks
from stepgraph.tasks.grounding.methods.ranker.network import BoxNetwork, Questions, box_loss
from stepgraph.tasks.grounding.methods.ranker.reading import Line, read
from stepgraph.tasks.grounding.methods.ranker.tagger import Tagger, batches
from stepgraph.tasks.grounding.model import GroundingModel, given_spans
from stepgraph.tasks.grounding.words import NOTHING_TAGGED
from stepgraph.training.calibration import Calibration
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.loop import fit
from stepgraph.training.model import State
from stepgraph.training.neural import NeuralModel, NeuralSettings

BATCH = 32  # entities
Lines = Mapping[int, Line]


class RankerSettings(NeuralSettings):
    encoders: EncoderLayers
    size: int = Field(ge=8, multiple_of=8)
    candidates: int = Field(ge=1)
    networks: int = Field(ge=1)
    box_epochs: int = Field(ge=1)
    weight_decay: float = Field(ge=0)


class RankerState(State):
    sizes: dict[str, int]  # of the vectors of a word and of a name
    calibration: Calibration = Calibration()


class Ranker(NeuralModel, GroundingModel):
    settings_class, state_class = RankerSettings, RankerState
    needs_encoder = "owlvit"  # for its logit of an entity's name
    settings: RankerSettings
    state: RankerState

    @classmethod
    def untrained(cls, data: TrainingData, features: Features, settings: RankerSettings) -> Self:
        documents = (read(procedure, settings.encoders, stored=True) for procedure in data.train)
        if not (line := next((line for lines in documents for line in _tagged([lines])), None)):
            raise StepgraphError(NOTHING_TAGGED)
        sizes = {"word_size": line.states.shape[1], "name_size": name_vectors([]).shape[1] - 1}
        return cls(settings, RankerState(sizes=sizes))

    def build(self) -> nn.Module:
        settings, word_size, name_size = (
            self.settings,
            self.state.sizes["word_size"],
            self.state.sizes["name_size"],
        )
        self.tagger = Tagger(word_size, settings.size, settings.dropout)
        self.rankers = nn.ModuleList(
            BoxNetwork(name_size, word_size, settings.dropout) for _ in range(settings.networks)
        )
        return nn.ModuleDict({"tagger": self.tagger, "rankers": self.rankers})

    def fit(self, data: TrainingData, features: Features) -> Curve:
        settings = self.settings
        taught, held = (
            [read(p, settings.encoders, stored=True) for p in progress(split, "reading")] for split in data
        )
        say("spans:")
        curve = self._fit_tagger(_tagged(taught), _tagged(held))
        boxed, held_boxed = (examples(own, features, settings.candidates) for own in (taught, held))
        if boxed:
            say("boxes:")
            self._fit_rankers(boxed, held_boxed)
        if held_boxed:
            probabilities, hits = self._best(held_boxed)
            self.state.calibration = Calibration.fit(probabilities.tolist(), hits.tolist())
        return curve

    def _optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        return torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)

    def _fit_tagger(self, taught: Sequence[Line], held: Sequence[Line]) -> Curve:
        def spans(entities: list[Entity] | None) -> set[tuple[int, int]]:
            return {(entity.start, entity.end) for entity in entities or []}

        @torch.inference_mode()
        def validate() -> float:
            rows = [count("span", spans(own.step.entities), spans(self.tagger.entities(own))) for own in held]
            return pooled_f1(columns(rows, "span"))

        seed, optimiser = self.settings.seed, self._optimiser(self.tagger)
        groups = batches(taught, random.Random(seed))
        loss, epochs = self.tagger.loss, self.settings.epochs
        return fit(self.tagger, optimiser, groups, loss, validate, epochs, seed, keep_best=False, share=loss)

    def _fit_rankers(self, taught: Examples, held: Examples | None) -> None:
        def loss(_: int) -> Tensor:
            losses = []
            for network in self.rankers:
                rows = torch.randint(len(taught.visible), [BATCH])  # unlike samples give unlike errors
                batch = Examples(taught.questions.rows(rows), taught.visible[rows], taught.right[rows])
                questions, visible, right = moved(batch, device_of(network))
                losses.append(box_loss(network(questions), visible, right))
            return torch.stack(losses).mean()

        def validate() -> float:
            if not held:
                return math.nan
            probabilities, hits = self._best(held)
            boxed = probabilities > 1 - self._probabilities(held.questions)[0]
            return 100 * float(np.where(boxed, hits, ~held.visible.numpy()).mean())

        updates, optimiser = range(math.ceil(len(taught.visible) / BATCH)), self._optimiser(self.rankers)
        # The last epoch is kept: on so few labels, the best one is luck.
        fit(
            self.rankers,
            optimiser,
            updates,
            loss,
            validate,
            self.settings.box_epochs,
            self.settings.seed,
            False,
        )

    @torch.inference_mode()
    def _probabilities(self, questions: Questions) -> tuple[np.ndarray, np.ndarray]:
        """That each entity is visible; and that it is visible and each candidate is right."""
        answers = [network(questions) for network in self.rankers]
        visible, right = (torch.stack(own).mean(0).sigmoid().numpy() for own in zip(*answers, strict=True))
        return visible, visible[:, None] * right

    def _best(self, labelled: Examples) -> tuple[np.ndarray, np.ndarray]:
        """The chance of each entity's best candidate, and whether that one is right."""
        probabilities = self._probabilities(labelled.questions)[1]
        return probabilities.max(1), labelled.right.numpy()[
            np.arange(len(probabilities)), probabilities.argmax(1)
        ]

    def candidates(self, name: str, image: ImageFeatures) -> np.ndarray:
        return image.boxes[
            candidate_regions(name_logits([name], image)[0], self.settings.candidates).tolist()
        ]

    @torch.inference_mode()
    def entities(self, procedure: Procedure, features: Features) -> list[list[Entity]]:
        found, lines = given_spans(procedure), read(procedure, self.settings.encoders)
        for number, line in lines.items():
            if line.step.entities is None:
                found[number] = self.tagger.entities(line)
        for look in looks(lines, found, features, self.settings.candidates):
            self._box(look)
        return found

    def _box(self, look: Look) -> None:
        """An entity gets a box if that is likelier to be right than none, and than an earlier image's."""
        visible, rows = self._probabilities(look.questions)
        for entity, boxes, seen, row in zip(look.entities, look.boxes, visible, rows, strict=True):
            probabilities = row[: len(boxes)]
            if self.all_visible or probabilities.max() > 1 - seen:
                chosen = separate_regions(boxes, probabilities)
                scores = np.array([self.state.calibration(chance) for chance in probabilities[chosen]])
                if not entity.box_scores or scores[0].round(3) > entity.box_scores[0]:
                    give_boxes(entity, merged(boxes, probabilities, chosen), scores)
                    entity.image = look.image or None


def _tagged(documents: Sequence[Lines]) -> list[Line]:
    return [line for lines in documents for line in lines.values() if line.step.entities is not None]


METHOD = Ranker
