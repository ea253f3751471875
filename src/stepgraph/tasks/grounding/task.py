"""The grounding task: which objects each step names, and where each is in the step's photo."""

from typing import TYPE_CHECKING

from stepgraph.core.errors import StepgraphError
from stepgraph.core.methods import Method
from stepgraph.core.procedure import Origin, Procedure
from stepgraph.core.validation import Settings
from stepgraph.encoders.back_ends.registry import has_features_of
from stepgraph.tasks.base import Task
from stepgraph.tasks.grounding.metrics import document_counts, summarise

if TYPE_CHECKING:
    from stepgraph.encoders.settings import BackEnds
    from stepgraph.encoders.table import Features
    from stepgraph.tasks.grounding.model import GroundingModel


class GroundingTask(Task):
    name = "grounding"
    layers = ("entities",)
    default_model = "ranker"
    baselines = ("no_box", "constant_box", "zero_shot")
    measures = {"gmper": "GMPER F1", "span": "Span F1"}
    deciding = ("gmper", "span")
    mistakes_shown_as = "steps"
    own_tables = ("calibration", "sweep")
    document_counts = staticmethod(document_counts)
    summarise = staticmethod(summarise)

    def check(self, method: Method, settings: Settings, regions: "BackEnds", where: str) -> None:
        model = self.methods[method.model]
        needs = {
            method.model: model.needs_encoder,
            "zero_shot": "owlvit" if method.against == "zero_shot" else None,
            "`encoder: glip`": "glip" if getattr(settings, "encoder", None) == "glip" else None,
        }
        for what, needed in needs.items():
            if needed and not has_features_of(regions.encoder, needed):
                raise StepgraphError(
                    f"{where}: {what} needs regions.encoder to be {needed}, not {regions.encoder}"
                )

    def predict(
        self, model: "GroundingModel", procedure: Procedure, features: "Features", keep_spans: bool
    ) -> Procedure:
        return model.predict(procedure, features, keep_spans)

    def origins(
        self, original: Procedure, predicted: Procedure, keep_spans: bool
    ) -> dict[str, Origin | None]:
        spans: Origin | None = "predicted"
        if keep_spans and all(step.entities is not None for step in original.steps):
            spans = (original.origins and original.origins.entities) or original.labelled_by
        return {"entities": spans, "boxes": "predicted"}


GROUNDING = GroundingTask()
