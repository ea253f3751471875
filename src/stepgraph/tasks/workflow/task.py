"""The workflow task: which steps must be finished before which."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stepgraph.core.procedure import Origin, Procedure
from stepgraph.evaluation.counts import Documents
from stepgraph.tasks.base import Task
from stepgraph.tasks.workflow.metrics import document_counts, summarise

if TYPE_CHECKING:
    from stepgraph.encoders.table import Features
    from stepgraph.tasks.workflow.model import WorkflowModel


class WorkflowTask(Task):
    name = "workflow"
    layers = ("after", "is_step")
    default_model = "tracker"
    baselines = ("chain",)
    measures = {"edge": "Edge F1", "far_edge": "Far-edge F1"}
    deciding = ("edge",)
    mistakes_shown_as = "graph"
    own_tables = ("calibration",)
    document_counts = staticmethod(document_counts)
    summarise = staticmethod(summarise)

    def can_score(self, gold: Procedure) -> bool:
        return gold.has_graph

    def predict(
        self, model: "WorkflowModel", procedure: Procedure, features: "Features", keep_spans: bool
    ) -> Procedure:
        return model.predict(procedure, features)

    def origins(
        self, original: Procedure, predicted: Procedure, keep_spans: bool
    ) -> dict[str, Origin | None]:
        return {"after": "predicted", "is_step": None if predicted.steps[0].is_step is None else "predicted"}

    def counts(self, pairs: Sequence[tuple[Procedure, Procedure]]) -> Documents:
        predicts_edges = any(self.has_labels(predicted) for _, predicted in pairs)
        return {
            gold.id: {
                k: v for k, v in document_counts(gold, predicted).items() if predicts_edges or "edge" not in k
            }
            for gold, predicted in pairs
            if self.can_score(gold)
        }


WORKFLOW = WorkflowTask()
