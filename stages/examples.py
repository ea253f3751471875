"""Set aside what each task's trainers read, so that a new label retrains only the task that it is for."""

from stages._run import Run, launch
from stepgraph.core.files import write_text
from stepgraph.storage.tables import read_table, write_table
from stepgraph.tasks.registry import TASKS
from stepgraph.training.examples import examples, features_digest


def main(run: Run) -> None:
    labelled = read_table(run.table("assemble", "labelled"))
    for task in TASKS:
        procedures, folder = examples(labelled, task.layers), run.data / "examples" / task.name
        write_table(procedures, folder / "procedures.parquet")
        # The trainers read the feature tables in place, so this digest stands in for the rows they use.
        write_text(
            folder / "features.txt", features_digest(procedures, run.feature_tables("labelled")) + "\n"
        )


if __name__ == "__main__":
    launch(main)
