"""Training and using the ranker."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from stepgraph.compute.tensors import device_of, moved
from stepgraph.console import progress, say
from stepgraph.errors import StepgraphError
from stepgraph.features.extract import ImageFeatures, name_vectors
from stepgraph.features.table import Features
from stepgraph.grounding.base import GroundingModel, given_spans
from stepgraph.grounding.boxes import give_boxes, merged, separate_regions
from stepgraph.grounding.inputs import NOTHING_TAGGED
from stepgraph.grounding.ranker.evidence import candidate_regions, name_logits
from stepgraph.grounding.ranker.examples import Examples, Look, examples, looks
from stepgraph.grounding.ranker.network import BoxNetwork, Questions, box_loss
from stepgraph.grounding.ranker.reading import Line, read
from stepgraph.grounding.ranker.tagger import Tagger, batches
from stepgraph.grounding.settings import RankerSettings
from stepgraph.learning.calibration import Calibration
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, weights_of
from stepgraph.procedure import Entity, Procedure
from stepgraph.scoring.counts import columns, count, pooled_f1
from stepgraph.storage.models import SavedModel

BATCH = 32  # entities
Lines = Mapping[int, Line]


class Ranker(GroundingModel):
    def __init__(self, settings: RankerSettings, word_size: int, name_size: int) -> None:
        self.settings, self.sizes = settings, {"word_size": word_size, "name_size": name_size}
        self.calibration = Calibration()
        self.tagger = Tagger(word_size, settings.size, settings.dropout)
        self.rankers = nn.ModuleList(
            BoxNetwork(name_size, word_size, settings.dropout) for _ in range(settings.networks)
        )
        self.network = nn.ModuleDict({"tagger": self.tagger, "rankers": self.rankers}).eval()

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: RankerSettings) -> tuple[Self, Curve]:
        taught, held = (
            [read(p, settings.encoders, stored=True) for p in progress(split, "reading")] for split in data
        )
        if not (tagged := _tagged(taught)):
            raise StepgraphError(NOTHING_TAGGED)
        name_size = name_vectors([]).shape[1] - 1
        torch.manual_seed(settings.seed)
        model = cls(settings, tagged[0].states.shape[1], name_size)
        say("spans:")
        curve = model._fit_tagger(tagged, _tagged(held))
        boxed, held_boxed = (examples(own, features, settings.candidates) for own in (taught, held))
        if boxed:
            say("boxes:")
            model._fit_rankers(boxed, held_boxed)
        if held_boxed:
            chances, hits = model._best(held_boxed)
            model.calibration = Calibration.fit(chances.tolist(), hits.tolist())
        return model, curve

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
            chances, hits = self._best(held)
            boxed = chances > 1 - self._chances(held.questions)[0]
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
    def _chances(self, questions: Questions) -> tuple[np.ndarray, np.ndarray]:
        """That each entity is visible; and that it is visible and each candidate is right."""
        answers = [network(questions) for network in self.rankers]
        visible, right = (torch.stack(own).mean(0).sigmoid().numpy() for own in zip(*answers, strict=True))
        return visible, visible[:, None] * right

    def _best(self, labelled: Examples) -> tuple[np.ndarray, np.ndarray]:
        """The chance of each entity's best candidate, and whether that one is right."""
        chances = self._chances(labelled.questions)[1]
        return chances.max(1), labelled.right.numpy()[np.arange(len(chances)), chances.argmax(1)]

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        model = cls(RankerSettings(**saved.config["settings"]), **saved.config["sizes"])
        model.calibration = Calibration(**saved.config["calibration"])
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        config = {
            "settings": self.settings.model_dump(),
            "sizes": self.sizes,
            "calibration": self.calibration._asdict(),
        }
        return SavedModel("ranker", config, weights_of(self.network))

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
        visible, rows = self._chances(look.questions)
        for entity, boxes, seen, row in zip(look.entities, look.boxes, visible, rows, strict=True):
            chances = row[: len(boxes)]
            if self.all_visible or chances.max() > 1 - seen:
                chosen = separate_regions(boxes, chances)
                scores = np.array([self.calibration(chance) for chance in chances[chosen]])
                if not entity.box_scores or scores[0].round(3) > entity.box_scores[0]:
                    give_boxes(entity, merged(boxes, chances, chosen), scores)
                    entity.image = look.image or None


def _tagged(documents: Sequence[Lines]) -> list[Line]:
    return [line for lines in documents for line in lines.values() if line.step.entities is not None]
