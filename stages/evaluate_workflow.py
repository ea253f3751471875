"""Score every workflow method beside the chain, and choose the one that predictions use."""

from stages._evaluate import evaluate_task
from stages._run import Run, launch
from stepgraph.tasks.workflow.evaluation import evaluate
from stepgraph.tasks.workflow.task import WORKFLOW


def main(run: Run) -> None:
    evaluate_task(run, WORKFLOW, evaluate)


if __name__ == "__main__":
    launch(main)
