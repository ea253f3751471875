"""Training and using the tracker: a few small networks on each frozen encoder, averaged."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from stepgraph.console import progress
from stepgraph.features.table import Features
from stepgraph.graph import Edge
from stepgraph.learning.calibration import Calibration
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, weights_of
from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import count
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import Workflow, WorkflowModel, decode
from stepgraph.workflow.metrics import reduced_edges, selection_score
from stepgraph.workflow.pairs import step_and_pair_features
from stepgraph.workflow.settings import TrackerSettings
from stepgraph.workflow.tracker.examples import BATCH, Batch, Example, batch_stream, not_step_labels, variants
from stepgraph.workflow.tracker.inputs import (
    Groups,
    Names,
    Outline,
    Reading,
    document,
    each_line,
    outline,
    read,
)
from stepgraph.workflow.tracker.network import Output, TrackerNetwork, tracker_loss

STEPS_PER_DOCUMENT = 10  # roughly; it scales the loss
IMAGE_FEATURES = 4  # three similarities, and whether both steps have an image


class Tracker(WorkflowModel):
    def __init__(self, settings: TrackerSettings, names: Names, state_sizes: Mapping[str, int]) -> None:
        self.settings, self.names, self.state_sizes = settings, names, state_sizes
        self.calibration, self.not_step_calibration = Calibration(), Calibration()
        shape = (
            len(names.cues),
            len(names.pairs) + IMAGE_FEATURES * settings.images,
            settings.size,
            settings.dropout,
        )
        self.members = [
            (encoder, TrackerNetwork(size, *shape))
            for encoder, size in state_sizes.items()
            for _ in range(settings.networks)
        ]
        self.network = nn.ModuleList(network for _, network in self.members)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: TrackerSettings) -> tuple[Self, Curve]:
        validation = [gold for gold in data.validation if gold.has_graph]
        taught = [read(p, settings.encoders, stored=True) for p in progress(data.train, "reading")]
        held = [read(p, settings.encoders, stored=True) for p in progress(validation, "reading")]
        torch.manual_seed(settings.seed)
        chance = random.Random(settings.seed)
        cues, between = step_and_pair_features(data.train[0].steps)
        sizes = {encoder: seen.states.shape[1] for encoder, seen in taught[0].items()}
        model = cls(settings, Names(list(cues), list(between)), sizes)

        examples = []
        for procedure, readings in zip(data.train, taught, strict=True):
            own = variants(procedure, settings.merge, chance)
            examples.append(
                Example(
                    readings,
                    [(model._outline(procedure, groups, features), labels) for groups, labels in own],
                )
            )
        streams = [batch_stream(examples, chance) for _ in model.members]  # unlike orders give unlike errors

        def validated() -> list[tuple[set[Edge], dict[Edge, float]]]:
            return [
                (reduced_edges(gold), model._workflow(gold.without_labels(), readings, features).edges)
                for gold, readings in zip(validation, held, strict=True)
            ]

        curve = fit(
            model.network,
            torch.optim.AdamW(
                model.network.parameters(),
                settings.learning_rate,
                weight_decay=settings.weight_decay,
                fused=True,
            ),
            range(math.ceil(len(examples) / BATCH)),
            model._loss,
            lambda: selection_score(count("edge", truth, guess.keys()) for truth, guess in validated()),
            settings.epochs,
            settings.seed,
            keep_best=False,  # on so few documents, the best epoch is luck
            max_gradient=math.sqrt(len(streams)),  # about 1 for each network
            draw=lambda _: [next(stream) for stream in streams],
            share=model._loss,
        )
        model._calibrate_not_steps(validation, held, features)  # first, since the edges depend on it
        outcomes = [(score, edge in truth) for truth, guess in validated() for edge, score in guess.items()]
        model.calibration = Calibration.fit(
            [score for score, _ in outcomes], [right for _, right in outcomes]
        )
        return model, curve

    def _calibrate_not_steps(
        self, validation: Sequence[Procedure], readings: Sequence[Mapping[str, Reading]], features: Features
    ) -> None:
        scores, labels = list[float](), list[bool]()
        for gold, reading in zip(validation, readings, strict=True):
            *_, found = self._chances(
                reading, self._outline(gold.without_labels(), each_line(gold), features)
            )
            for score, label in zip(found.tolist(), not_step_labels(gold), strict=True):
                if label is not None:
                    scores.append(score)
                    labels.append(label)
        self.not_step_calibration = Calibration.fit(scores, labels)

    def _outline(self, procedure: Procedure, groups: Groups, features: Features) -> Outline:
        return outline(procedure.steps, groups, self.names, features if self.settings.images else None)

    def _loss(self, batches: Sequence[Batch], part: slice = slice(None)) -> Tensor:
        losses = []
        for (encoder, network), batch in zip(self.members, batches, strict=True):
            if own := batch[part]:
                output = network([document(readings[encoder], outlined) for readings, outlined, _ in own])
                losses.append(tracker_loss(output, [labels for _, _, labels in own]) / len(batch))
        return torch.stack(losses).sum() / STEPS_PER_DOCUMENT if losses else torch.zeros(())

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        config = saved.config
        model = cls(TrackerSettings(**config["settings"]), Names(**config["features"]), config["state_sizes"])
        model.calibration = Calibration(**config["calibration"])
        model.not_step_calibration = Calibration(**config.get("not_step_calibration", {}))
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        config = {
            "settings": self.settings.model_dump(),
            "features": self.names._asdict(),
            "state_sizes": self.state_sizes,
            "calibration": self.calibration._asdict(),
            "not_step_calibration": self.not_step_calibration._asdict(),
        }
        return SavedModel("tracker", config, weights_of(self.network))

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return self.workflow(procedure, features).edges

    def workflow(self, procedure: Procedure, features: Features) -> Workflow:
        return self._workflow(procedure, read(procedure, self.settings.encoders), features)

    def _workflow(
        self, procedure: Procedure, readings: Mapping[str, Reading], features: Features
    ) -> Workflow:
        consumers, edges, not_steps = self._chances(
            readings, self._outline(procedure, each_line(procedure), features)
        )
        # Calibration may only add doubt. Validation documents are often so like the training ones that a fit
        # would make the networks surer than they deserve to be on anyone else's prose.
        calibrated = np.minimum(not_steps, [self.not_step_calibration(score) for score in not_steps])
        is_step = calibrated <= self.settings.not_step_threshold
        lines = np.flatnonzero(is_step).tolist()
        if not lines:
            return Workflow({}, is_step.tolist())
        if not is_step.all():
            # Judge again as if the other lines were not there, so that edges link past them.
            consumers, edges, not_steps = self._chances(
                readings, self._outline(procedure, [[n] for n in lines], features)
            )
        # The networks learnt that nothing consumes chatter, so they would leave a doubtful line with no edge.
        # Its consumer is therefore chosen given that it is a step, and the edge's score keeps the doubt.
        given_step = consumers / np.maximum(1 - not_steps, consumers.sum(1)).clip(min=1e-6)[:, None]
        sure = np.where(edges > self.settings.threshold, edges, 0)
        scores = np.maximum(sure, consumers)
        found = decode(np.maximum(sure, given_step), self.settings)
        return Workflow(
            {(lines[i], lines[j]): self.calibration(float(scores[i, j])) for i, j in found}, is_step.tolist()
        )

    @torch.inference_mode()
    def _chances(self, readings: Mapping[str, Reading], outlined: Outline) -> list[np.ndarray]:
        """The networks' mean chances, in the order of `Output`."""
        outputs: list[Output] = [
            net([document(readings[encoder], outlined)]) for encoder, net in self.members
        ]
        chances = [(o.consumers[..., :-1].exp(), o.edges.sigmoid(), o.not_steps.sigmoid()) for o in outputs]
        return [torch.cat(own).mean(0).numpy() for own in zip(*chances, strict=True)]
