"""Write the data set's summary."""

from stages._run import Run, launch
from stepgraph.console import say
from stepgraph.report.summary import summary
from stepgraph.storage.files import write_text
from stepgraph.storage.models import chosen_folder


def main(run: Run) -> None:
    chosen = {task: chosen_folder(run.models, task).name for task in ("workflow", "grounding")}
    path = run.reports / "report.md"
    methods = run.dataset.workflow_methods, run.dataset.grounding_methods
    write_text(path, summary(run.name, run.dataset.description, chosen, run.reports, *methods))
    say(f"wrote {path}")


if __name__ == "__main__":
    launch(main)
