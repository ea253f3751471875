"""Label procedures with a data set's trained models."""

from collections.abc import Mapping
from pathlib import Path

from stepgraph.errors import StepgraphError
from stepgraph.features.settings import SEEDED, BackEnds, FeatureSettings
from stepgraph.features.table import Features, compute_features, warn_of_seeded
from stepgraph.grounding import models as grounding
from stepgraph.procedure import Origin, Origins, Procedure
from stepgraph.storage.models import chosen_folder, read_stamped
from stepgraph.workflow import models as workflow


class Predictor:
    def __init__(self, models: Path, weights: str | None = None) -> None:
        """`models` is a folder such as `models/starter`. `weights` is where VinVL's and GLIP's are now."""
        self.workflow = workflow.MODELS.load(chosen_folder(models, "workflow"))
        folder = chosen_folder(models, "grounding")
        self.grounding = grounding.MODELS.load(folder)
        stored = read_stamped(folder / "features.json")
        self.feature_settings = FeatureSettings(**stored["settings"])
        self.back_ends = BackEnds(**{key: stored[key] for key in stored.keys() & BackEnds.model_fields})
        if weights and (weights == SEEDED) != self.back_ends.seeded:
            kind = "seeded" if self.back_ends.seeded else "trained"
            raise StepgraphError(f"{models}: these models learnt from the features of {kind} weights")
        self.back_ends = self.back_ends.model_copy(update={"weights": weights or self.back_ends.weights})
        if self.back_ends.seeded:
            warn_of_seeded("these models learnt from")

    def predict(
        self, procedure: Procedure, keep_spans: bool = False, features: Features | None = None
    ) -> Procedure:
        """A copy with predicted `after`, `is_step` and `entities`. Images must be local files."""
        if features is None:
            features = compute_features([procedure], self.feature_settings, self.back_ends)
        predicted = self.workflow.predict(procedure.without_labels(keep_spans), features)
        predicted = self.grounding.predict(predicted, features, keep_spans)

        spans: Origin | None = "predicted"
        if keep_spans and all(step.entities is not None for step in procedure.steps):
            spans = (procedure.origins and procedure.origins.entities) or procedure.labelled_by
        is_step: Origin | None = None if predicted.steps[0].is_step is None else "predicted"
        predicted.origins = Origins(is_step=is_step, after="predicted", entities=spans, boxes="predicted")
        return predicted

    def predict_with_files(
        self,
        procedure: Procedure,
        files: Mapping[str, str],
        keep_spans: bool = False,
        features: Features | None = None,
    ) -> Procedure:
        """`predict`, reading each image from its entry in `files`. One that has no entry is not looked at."""
        readable = [[i for i, image in enumerate(step.images) if image in files] for step in procedure.steps]
        steps = [step.keeping_images(own) for step, own in zip(procedure.steps, readable, strict=True)]
        local = procedure.model_copy(update={"steps": steps}).with_images(files.__getitem__)
        predicted = self.predict(local, keep_spans, features)
        for step, given, own in zip(predicted.steps, procedure.steps, readable, strict=True):
            step.images, step.image_licences = given.images, given.image_licences  # a URL stays a URL
            for entity in step.entities or []:
                if entity.boxes:
                    entity.image = own[entity.image or 0] or None
                elif len(own) < len(given.images):
                    entity.boxes = None  # it may be in the image that was not seen
        return predicted
