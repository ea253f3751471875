"""Train one grounding method."""

from stages._run import Run, launch
from stages._train import train
from stepgraph.features.settings import FeatureSettings
from stepgraph.features.weights import Weights
from stepgraph.grounding.metrics import has_entities
from stepgraph.grounding.models import MODELS
from stepgraph.grounding.settings import SETTINGS
from stepgraph.storage.models import write_stamped


def main(run: Run) -> None:
    folder = train(run, "grounding", MODELS, SETTINGS, has_entities)
    # New images must be described as the training images were.
    settings = run.params("features", FeatureSettings)
    back_ends = run.dataset.regions.model_dump(exclude={"tsv"}) | {
        "sha256": Weights(run.dataset.regions).sha256
    }
    write_stamped({"settings": settings.model_dump(), **back_ends}, folder / "features.json")


if __name__ == "__main__":
    launch(main)
