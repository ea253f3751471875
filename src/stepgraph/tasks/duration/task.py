"""The duration task: how long each step takes, and how much of that needs a cook."""

from typing import TYPE_CHECKING

from stepgraph.core.procedure import Origin, Procedure
from stepgraph.tasks.base import Task
from stepgraph.tasks.duration.metrics import document_counts, summarise

if TYPE_CHECKING:
    from stepgraph.encoders.table import Features
    from stepgraph.tasks.duration.model import DurationModel


class DurationTask(Task):
    name = "duration"
    layers = ("seconds", "hands_on_seconds")
    default_model = "regression"
    baselines = ("constant",)
    measures = {"unstated": "Unstated times that are right", "waiting": "Waiting F1"}
    deciding = ("unstated",)
    mistakes_shown_as = None
    is_predicted = False  # In a record an estimate would pass for a label, so only a plan holds one.
    document_counts = staticmethod(document_counts)
    summarise = staticmethod(summarise)

    def predict(
        self, model: "DurationModel", procedure: Procedure, features: "Features", keep_spans: bool
    ) -> Procedure:
        return model.predict(procedure, features)

    def origins(
        self, original: Procedure, predicted: Procedure, keep_spans: bool
    ) -> dict[str, Origin | None]:
        return {}


DURATION = DurationTask()
