"""Train one grounding method."""

from stages._run import Run, launch
from stages._train import train
from stepgraph.encoders.settings import FeatureSettings
from stepgraph.encoders.weights import Weights
from stepgraph.storage.models import write_stamped
from stepgraph.tasks.grounding.task import GROUNDING


def main(run: Run) -> None:
    folder = train(run, GROUNDING)
    # New images must be described as the training images were.
    settings = run.params("features", FeatureSettings)
    back_ends = run.dataset.regions.model_dump(exclude={"tsv"}) | {
        "sha256": Weights(run.dataset.regions).sha256
    }
    write_stamped({"settings": settings.model_dump(), **back_ends}, folder / "features.json")


if __name__ == "__main__":
    launch(main)
