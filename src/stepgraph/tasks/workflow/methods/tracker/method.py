"""Training and using the tracker: a few small networks on each frozen encoder, averaged."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from stepgraph.core.console import progress
from stepgraph.core.graph import Edge
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.settings import EncoderLayers
from stepgraph.encoders.table import Features
from stepgraph.evaluation.counts import count
from stepgraph.tasks.workflow.methods.tracker.examples import (
    BATCH,
    Batch,
    Example,
    batch_stream,
    not_step_labels,
    variants,
)
from stepgraph.tasks.workflow.methods.tracker.inputs import (
    Groups,
    Names,
    Outline,
    Reading,
    document,
    each_line,
    outline,
    read,
)
from stepgraph.tasks.workflow.methods.tracker.network import Output, TrackerNetwork, tracker_loss
from stepgraph.tasks.workflow.metrics import reduced_edges, selection_score
from stepgraph.tasks.workflow.model import DecodedSettings, Workflow, WorkflowModel, decode
from stepgraph.tasks.workflow.pairs import step_and_pair_features
from stepgraph.training.calibration import Calibration
from stepgraph.training.data import Curve, TrainingData
from stepgraph.training.loop import fit
from stepgraph.training.model import State
from stepgraph.training.neural import NeuralModel, NeuralSettings

STEPS_PER_DOCUMENT = 10  # roughly; it scales the loss
IMAGE_FEATURES = 4  # three similarities, and whether both steps have an image


class TrackerSettings(NeuralSettings, DecodedSettings):
    size: int = Field(ge=8, multiple_of=8)
    encoders: EncoderLayers
    networks: int = Field(ge=1)
    weight_decay: float = Field(ge=0)
    merge: float = Field(ge=0, le=1)
    images: bool
    not_step_threshold: float = Field(ge=0, le=1)


class TrackerState(State):
    features: Names
    state_sizes: dict[str, int]  # by encoder
    calibration: Calibration = Calibration()
    not_step_calibration: Calibration = Calibration()


class Tracker(NeuralModel, WorkflowModel):
    settings_class, state_class = TrackerSettings, TrackerState
    settings: TrackerSettings
    state: TrackerState

    @classmethod
    def untrained(cls, data: TrainingData, features: Features, settings: TrackerSettings) -> Self:
        cues, pairs = step_and_pair_features(data.train[0].steps)
        readings = read(data.train[0], settings.encoders, stored=True)
        sizes = {encoder: reading.states.shape[1] for encoder, reading in readings.items()}
        return cls(settings, TrackerState(features=Names(list(cues), list(pairs)), state_sizes=sizes))

    def build(self) -> nn.Module:
        settings, names = self.settings, self.state.features
        shape = len(names.cues), len(names.pairs) + IMAGE_FEATURES * settings.images, settings.size
        self.members = [
            (encoder, TrackerNetwork(size, *shape, settings.dropout))
            for encoder, size in self.state.state_sizes.items()
            for _ in range(settings.networks)
        ]
        return nn.ModuleList(network for _, network in self.members)

    def fit(self, data: TrainingData, features: Features) -> Curve:
        settings, chance = self.settings, random.Random(self.settings.seed)
        validation = [gold for gold in data.validation if gold.has_graph]
        taught = [read(p, settings.encoders, stored=True) for p in progress(data.train, "reading")]
        held = [read(p, settings.encoders, stored=True) for p in progress(validation, "reading")]
        examples = []
        for procedure, readings in zip(data.train, taught, strict=True):
            own = variants(procedure, settings.merge, chance)
            examples.append(
                Example(
                    readings,
                    [(self._outline(procedure, groups, features), labels) for groups, labels in own],
                )
            )
        streams = [batch_stream(examples, chance) for _ in self.members]  # unlike orders give unlike errors

        def validated() -> list[tuple[set[Edge], dict[Edge, float]]]:
            return [
                (reduced_edges(gold), self._workflow(gold.without_labels(), readings, features).edges)
                for gold, readings in zip(validation, held, strict=True)
            ]

        curve = fit(
            self.network,
            torch.optim.AdamW(
                self.network.parameters(),
                settings.learning_rate,
                weight_decay=settings.weight_decay,
                fused=True,
            ),
            range(math.ceil(len(examples) / BATCH)),
            self._loss,
            lambda: selection_score(count("edge", truth, guess.keys()) for truth, guess in validated()),
            settings.epochs,
            settings.seed,
            keep_best=False,  # on so few documents, the best epoch is luck
            max_gradient=math.sqrt(len(streams)),  # about 1 for each network
            draw=lambda _: [next(stream) for stream in streams],
            share=self._loss,
        )
        self._calibrate_not_steps(validation, held, features)  # first, since the edges depend on it
        outcomes = [(score, edge in truth) for truth, guess in validated() for edge, score in guess.items()]
        self.state.calibration = Calibration.fit(
            [score for score, _ in outcomes], [right for _, right in outcomes]
        )
        return curve

    def _calibrate_not_steps(
        self, validation: Sequence[Procedure], readings: Sequence[Mapping[str, Reading]], features: Features
    ) -> None:
        scores, labels = list[float](), list[bool]()
        for gold, reading in zip(validation, readings, strict=True):
            *_, found = self._probabilities(
                reading, self._outline(gold.without_labels(), each_line(gold), features)
            )
            for score, label in zip(found.tolist(), not_step_labels(gold), strict=True):
                if label is not None:
                    scores.append(score)
                    labels.append(label)
        self.state.not_step_calibration = Calibration.fit(scores, labels)

    def _outline(self, procedure: Procedure, groups: Groups, features: Features) -> Outline:
        return outline(
            procedure.steps, groups, self.state.features, features if self.settings.images else None
        )

    def _loss(self, batches: Sequence[Batch], part: slice = slice(None)) -> Tensor:
        losses = []
        for (encoder, network), batch in zip(self.members, batches, strict=True):
            if own := batch[part]:
                output = network([document(readings[encoder], outlined) for readings, outlined, _ in own])
                losses.append(tracker_loss(output, [labels for _, _, labels in own]) / len(batch))
        return torch.stack(losses).sum() / STEPS_PER_DOCUMENT if losses else torch.zeros(())

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return self.workflow(procedure, features).edges

    def workflow(self, procedure: Procedure, features: Features) -> Workflow:
        return self._workflow(procedure, read(procedure, self.settings.encoders), features)

    def _workflow(
        self, procedure: Procedure, readings: Mapping[str, Reading], features: Features
    ) -> Workflow:
        consumers, edges, not_steps = self._probabilities(
            readings, self._outline(procedure, each_line(procedure), features)
        )
        # Calibration may only add doubt. Validation documents are often so like the training ones that a fit
        # would make the networks surer than they deserve to be on anyone else's prose.
        calibrated = np.minimum(not_steps, [self.state.not_step_calibration(score) for score in not_steps])
        is_step = calibrated <= self.settings.not_step_threshold
        lines = np.flatnonzero(is_step).tolist()
        if not lines:
            return Workflow({}, is_step.tolist())
        if not is_step.all():
            # Judge again as if the other lines were not there, so that edges link past them.
            consumers, edges, not_steps = self._probabilities(
                readings, self._outline(procedure, [[n] for n in lines], features)
            )
        # The networks learnt that nothing consumes chatter, so they would leave a doubtful line with no edge.
        # Its consumer is therefore chosen given that it is a step, and the edge's score keeps the doubt.
        given_step = consumers / np.maximum(1 - not_steps, consumers.sum(1)).clip(min=1e-6)[:, None]
        sure = np.where(edges > self.settings.threshold, edges, 0)
        scores = np.maximum(sure, consumers)
        found = decode(np.maximum(sure, given_step), self.settings)
        return Workflow(
            {(lines[i], lines[j]): self.state.calibration(float(scores[i, j])) for i, j in found},
            is_step.tolist(),
        )

    @torch.inference_mode()
    def _probabilities(self, readings: Mapping[str, Reading], outlined: Outline) -> list[np.ndarray]:
        """The networks' mean probabilities, in the order of `Output`."""
        outputs: list[Output] = [
            net([document(readings[encoder], outlined)]) for encoder, net in self.members
        ]
        probabilities = [
            (o.consumers[..., :-1].exp(), o.edges.sigmoid(), o.not_steps.sigmoid()) for o in outputs
        ]
        return [torch.cat(own).mean(0).numpy() for own in zip(*probabilities, strict=True)]


METHOD = Tracker
