"""Options and helpers that several commands share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from stepgraph.cli.output import print_procedures, save_procedures
from stepgraph.compute.devices import DeviceChoice, use_device
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure, Split

Place = TypeVar("Place", Path, str)
ANY_INPUT = "Text, Markdown, saved pages, spreadsheets, folders of those, URLs, JSON Lines or tables."
Out = Annotated[Path | None, typer.Option(help="Write to this file, not to standard output.")]
OnlySplit = Annotated[Split | None, typer.Option(help="Only this split.")]
WeightsFolder = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|seeded", help="The folder of VinVL's and GLIP's files. Seeded weights are random."
    ),
]
Device = Annotated[DeviceChoice | None, typer.Option(help="Where the networks run. Without it, auto.")]


class Errors(list[StepgraphError]):
    def report(self, error: StepgraphError) -> None:
        say(f"error: {error}")
        self.append(error)


class UniqueIds:
    """A guard against an id appearing twice in one output, which no command could then read."""

    def __init__(self, errors: Errors) -> None:
        self._errors = errors
        self._sources: dict[str, Path | str] = {}

    def new(self, procedures: Iterable[Procedure], source: Path | str) -> list[Procedure]:
        """Report the procedures whose id an earlier input had, and return the others."""
        kept = []
        for procedure in procedures:
            if earlier := self._sources.get(procedure.id):
                cause = f"the id {procedure.id!r} is in {earlier} too, so it is left out here"
                self._errors.report(StepgraphError(f"{source}: {cause}"))
            else:
                self._sources[procedure.id] = source
                kept.append(procedure)
        return kept


def each_file(
    paths: Sequence[Place], work: Callable[[Place], list[Procedure]], out: Path | None, errors: Errors
) -> None:
    """Run `work` on each file, write or print the procedures, and exit.

    A bad file is reported and sets the exit status, and the other files are still processed.
    """
    results, ids = [], UniqueIds(errors)
    for path in paths:
        try:
            procedures = ids.new(work(path), path)
        except StepgraphError as error:
            errors.report(error)
            continue
        if out:
            results += procedures
        else:
            print_procedures(procedures)
    if out:
        save_procedures(results, out, complete=not errors)
    raise typer.Exit(1 if errors else 0)


def choose_device(choice: DeviceChoice | None) -> None:
    """Use the chosen device. With no choice, the networks silently pick one when they first run."""
    if choice:
        use_device(choice)
