"""Train one workflow method."""

from stages._run import Run, launch
from stages._train import train
from stepgraph.workflow.base import has_edge_labels
from stepgraph.workflow.models import MODELS
from stepgraph.workflow.settings import SETTINGS


def main(run: Run) -> None:
    train(run, "workflow", MODELS, SETTINGS, has_edge_labels)


if __name__ == "__main__":
    launch(main)
