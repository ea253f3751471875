"""Train one workflow method."""

from stages._run import Run, launch
from stages._train import train
from stepgraph.tasks.workflow.task import WORKFLOW


def main(run: Run) -> None:
    train(run, WORKFLOW)


if __name__ == "__main__":
    launch(main)
