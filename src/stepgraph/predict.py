"""Label procedures with a data set's trained models."""

from pathlib import Path

from stepgraph.features.settings import FeatureSettings
from stepgraph.features.table import Features, compute_features
from stepgraph.grounding import models as grounding
from stepgraph.procedure import Origin, Origins, Procedure
from stepgraph.storage.models import chosen_folder, read_stamped
from stepgraph.workflow import models as workflow


class Predictor:
    def __init__(self, models: Path) -> None:
        """`models` is a folder such as `models/starter`."""
        self.workflow = workflow.MODELS.load(chosen_folder(models, "workflow"))
        folder = chosen_folder(models, "grounding")
        self.grounding = grounding.MODELS.load(folder)
        self.feature_settings = FeatureSettings(**read_stamped(folder / "features.json")["settings"])

    def predict(
        self, procedure: Procedure, keep_spans: bool = False, features: Features | None = None
    ) -> Procedure:
        """A copy with predicted `after`, `is_step` and `entities`. Images must be local files."""
        if features is None:
            features = compute_features([procedure], self.feature_settings)
        predicted = self.workflow.predict(procedure.without_labels(keep_spans), features)
        predicted = self.grounding.predict(predicted, features, keep_spans)

        spans: Origin | None = "predicted"
        if keep_spans and all(step.entities is not None for step in procedure.steps):
            spans = (procedure.origins and procedure.origins.entities) or procedure.labelled_by
        is_step: Origin | None = None if predicted.steps[0].is_step is None else "predicted"
        predicted.origins = Origins(is_step=is_step, after="predicted", entities=spans, boxes="predicted")
        return predicted
