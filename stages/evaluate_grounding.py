"""Score every grounding method beside the baselines, and choose the one that predictions use."""

from stages._evaluate import evaluate_task
from stages._run import Run, launch
from stepgraph.tasks.grounding.evaluation import evaluate
from stepgraph.tasks.grounding.task import GROUNDING


def main(run: Run) -> None:
    evaluate_task(run, GROUNDING, evaluate)


if __name__ == "__main__":
    launch(main)
