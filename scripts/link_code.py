"""Link the code of every data set's stages, so that `dvc status` is right before the first run."""

from contextlib import suppress
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.process import exit_on_error
from stepgraph.project.code import import_graph, link_code, stage_code
from stepgraph.project.dataset import read_dataset
from stepgraph.project.scaffold import update_project


def main() -> None:
    update_project(project := Path())
    graph = import_graph(project)
    for definition in project.glob("datasets/*/dataset.yaml"):
        # A bad data set must not stop the others, and its own run will report the fault.
        with suppress(StepgraphError):
            link_code(project, definition.parent.name, stage_code(project, read_dataset(definition), graph))


if __name__ == "__main__":
    with exit_on_error():
        main()
