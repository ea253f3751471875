"""What several commands share."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.compute.devices import DeviceChoice, use_device
from stepgraph.console import say
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure, Split
from stepgraph.storage.jsonl import to_line, write_jsonl
from stepgraph.storage.procedures import read_procedures as read_procedures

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


def each_file(
    paths: Iterable[Path], work: Callable[[Path], list[Procedure]], out: Path | None, errors: Errors
) -> None:
    """A bad file is reported and sets the exit status, and the good files beside it still get done."""
    results = []
    for path in paths:
        try:
            procedures = work(path)
        except StepgraphError as error:
            errors.report(error)
            continue
        if out:
            results += procedures
        else:
            sys.stdout.buffer.writelines(f"{to_line(procedure)}\n".encode() for procedure in procedures)
    if out and results:
        write_jsonl(results, out)
    raise typer.Exit(1 if errors else 0)


def choose_device(choice: DeviceChoice | None) -> None:
    """With no choice, the networks find their device when they first run, and nothing is said."""
    if choice:
        use_device(choice)
