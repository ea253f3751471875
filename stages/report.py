"""Write the data set's summary."""

from stages._run import Run, launch
from stepgraph.console import say
from stepgraph.report.summary import summary
from stepgraph.storage.files import write_text
from stepgraph.storage.models import chosen_folder


def main(run: Run) -> None:
    chosen = {task: chosen_folder(run.models, task).name for task in ("workflow", "grounding")}
    run.report("chosen", chosen)
    path = run.reports / "report.md"
    methods = run.dataset.workflow_methods, run.dataset.grounding_methods
    description = run.dataset.description
    if run.dataset.regions.seeded:
        description += "\n\n**The features come from seeded, random weights, so these scores mean nothing.**"
    write_text(path, summary(run.name, description, chosen, run.reports, *methods))
    say(f"wrote {path}")


if __name__ == "__main__":
    launch(main)
