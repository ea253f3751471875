"""Training and using the tracker: a few small networks on each frozen encoder, averaged."""

import math
import random
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from stepgraph.console import progress
from stepgraph.features.extract import stored_token_states
from stepgraph.features.table import Features
from stepgraph.features.tokens import token_states
from stepgraph.graph import Edge
from stepgraph.learning.calibration import Calibration
from stepgraph.learning.data import Curve, TrainingData
from stepgraph.learning.epochs import fit, load_weights, weights_of
from stepgraph.procedure import Procedure
from stepgraph.scoring.counts import count
from stepgraph.storage.models import SavedModel
from stepgraph.workflow.base import Workflow, WorkflowModel, decode, targets
from stepgraph.workflow.metrics import reduced_edges, selection_score
from stepgraph.workflow.pairs import step_and_pair_features
from stepgraph.workflow.settings import TrackerSettings
from stepgraph.workflow.tracker.inputs import Groups, Names, Outline, Reading, document, outline, reading
from stepgraph.workflow.tracker.network import Output, Targets, TrackerNetwork, tracker_loss
from stepgraph.workflow.tracker.variants import merged_groups, regrouped_labels

BATCH = 8  # documents
STEPS_PER_DOCUMENT = 10  # roughly; it scales the loss
AS_WRITTEN = 3  # how much likelier a document is to be seen as it is, than as any one variant


class Example(NamedTuple):
    readings: Mapping[str, Reading]
    variants: list[tuple[Outline, Targets]]


Batch = list[tuple[Mapping[str, Reading], Outline, Targets]]


def _batches(examples: Sequence[Example], chance: random.Random) -> Iterator[Batch]:
    """Epoch after epoch, a variant of each example. A batch has like lengths, so little is padding."""
    while True:
        chosen = [(readings, *chance.choice(variants)) for readings, variants in examples]
        chosen.sort(key=lambda item: len(item[1].groups) * chance.uniform(0.8, 1.2))
        batches = [chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH)]
        yield from chance.sample(batches, len(batches))


def _each_line(procedure: Procedure) -> Groups:
    return [[line] for line in range(len(procedure.steps))]


def _targets(procedure: Procedure) -> Targets:
    edges, known = targets(procedure)
    # Most corpora do not say which lines are steps, but a line with an edge is one.
    not_steps = [
        int(not step.is_step) if step.is_step is not None else 0 if linked else -1
        for step, linked in zip(procedure.steps, (edges | edges.T).sum(0).tolist(), strict=True)
    ]
    return Targets(torch.from_numpy(edges), torch.from_numpy(known), torch.tensor(not_steps))


class Tracker(WorkflowModel):
    def __init__(self, settings: TrackerSettings, names: Names, state_sizes: Mapping[str, int]) -> None:
        self.settings, self.names, self.state_sizes = settings, names, state_sizes
        self.calibration = Calibration()
        shape = len(names.cues), len(names.pairs) + 4 * settings.images, settings.size, settings.dropout
        self.members = [
            (encoder, TrackerNetwork(size, *shape))
            for encoder, size in state_sizes.items()
            for _ in range(settings.networks)
        ]
        self.network = nn.ModuleList(network for _, network in self.members)

    @classmethod
    def train(cls, data: TrainingData, features: Features, settings: TrackerSettings) -> tuple[Self, Curve]:
        validation = [gold for gold in data.validation if gold.has_graph]
        taught = [_read(p, settings, stored_token_states) for p in progress(data.train, "reading")]
        held = [_read(p, settings, stored_token_states) for p in progress(validation, "reading")]
        torch.manual_seed(settings.seed)
        chance = random.Random(settings.seed)
        own, between = step_and_pair_features(data.train[0].steps)
        sizes = {encoder: read.states.shape[1] for encoder, read in taught[0].items()}
        model = cls(settings, Names(list(own), list(between)), sizes)

        examples = [
            Example(readings, model._variants(procedure, features, chance))
            for procedure, readings in zip(data.train, taught, strict=True)
        ]
        streams = [_batches(examples, chance) for _ in model.members]  # unlike orders give unlike errors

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
            lambda _: model._loss([next(stream) for stream in streams]),
            lambda: selection_score(count("edge", truth, guess.keys()) for truth, guess in validated()),
            settings.epochs,
            settings.seed,
            keep_best=False,  # on so few documents, the best epoch is luck
            max_gradient=math.sqrt(len(streams)),  # about 1 for each network
        )
        outcomes = [(score, edge in truth) for truth, guess in validated() for edge, score in guess.items()]
        model.calibration = Calibration.fit(
            [score for score, _ in outcomes], [right for _, right in outcomes]
        )
        return model, curve

    def _outline(self, procedure: Procedure, groups: Groups, features: Features) -> Outline:
        return outline(procedure.steps, groups, self.names, features if self.settings.images else None)

    def _variants(
        self, procedure: Procedure, features: Features, chance: random.Random
    ) -> list[tuple[Outline, Targets]]:
        variants = [
            (self._outline(procedure, _each_line(procedure), features), _targets(procedure))
        ] * AS_WRITTEN
        for only_steps in (False, True) if procedure.has_graph else ():
            if groups := merged_groups(procedure, self.settings.merge, only_steps, chance):
                labels = _targets(regrouped_labels(procedure, groups))
                variants.append((self._outline(procedure, groups, features), labels))
        return variants

    def _loss(self, batches: Sequence[Batch]) -> Tensor:
        losses = []
        for (encoder, network), batch in zip(self.members, batches, strict=True):
            output = network([document(readings[encoder], outlined) for readings, outlined, _ in batch])
            losses.append(tracker_loss(output, [labels for _, _, labels in batch]) / len(batch))
        return torch.stack(losses).sum() / STEPS_PER_DOCUMENT

    @classmethod
    def load(cls, saved: SavedModel) -> Self:
        config = saved.config
        model = cls(TrackerSettings(**config["settings"]), Names(**config["features"]), config["state_sizes"])
        model.calibration = Calibration(**config["calibration"])
        load_weights(model.network, saved.weights)
        return model

    def save(self) -> SavedModel:
        config = {
            "settings": self.settings.model_dump(),
            "features": self.names._asdict(),
            "state_sizes": self.state_sizes,
            "calibration": self.calibration._asdict(),
        }
        return SavedModel("tracker", config, weights_of(self.network))

    def edges(self, procedure: Procedure, features: Features) -> dict[Edge, float]:
        return self.workflow(procedure, features).edges

    def workflow(self, procedure: Procedure, features: Features) -> Workflow:
        return self._workflow(procedure, _read(procedure, self.settings, token_states), features)

    def _workflow(
        self, procedure: Procedure, readings: Mapping[str, Reading], features: Features
    ) -> Workflow:
        consumers, edges, not_steps = self._chances(
            readings, self._outline(procedure, _each_line(procedure), features)
        )
        is_step = not_steps <= self.settings.not_step_threshold
        lines = np.flatnonzero(is_step).tolist()
        if not lines:
            return Workflow({}, is_step.tolist())
        if (
            not is_step.all()
        ):  # read it again as if the other lines were not there, so that edges link past them
            consumers, edges, _ = self._chances(
                readings, self._outline(procedure, [[n] for n in lines], features)
            )
        chances = np.where(edges > self.settings.threshold, np.maximum(edges, consumers), consumers)
        found = decode(chances, self.settings)
        return Workflow(
            {(lines[i], lines[j]): self.calibration(s) for (i, j), s in found.items()}, is_step.tolist()
        )

    @torch.inference_mode()
    def _chances(self, readings: Mapping[str, Reading], outlined: Outline) -> list[np.ndarray]:
        """The networks' mean chances, in the order of `Output`."""
        outputs: list[Output] = [
            net([document(readings[encoder], outlined)]) for encoder, net in self.members
        ]
        chances = [(o.consumers[..., :-1].exp(), o.edges.sigmoid(), o.not_steps.sigmoid()) for o in outputs]
        return [torch.cat(own).mean(0).numpy() for own in zip(*chances, strict=True)]


def _read(
    procedure: Procedure, settings: TrackerSettings, encode: Callable[..., Mapping[str, np.ndarray]]
) -> dict[str, Reading]:
    texts = tuple(_tidy(step.text) for step in procedure.steps)
    return {name: reading(texts, encode(texts, name, layers)) for name, layers in settings.encoders.items()}


def _tidy(text: str) -> str:
    """RoBERTa's tokens would tell a doubled space, or an accent typed apart, from the usual kind."""
    return " ".join(unicodedata.normalize("NFC", text).split())
