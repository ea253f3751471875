"""Join a corpus to the stand-off labels that `stepgraph labels ask` made for it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from stepgraph.core.console import say
from stepgraph.core.files import digest
from stepgraph.core.procedure import Procedure, Split
from stepgraph.labels.standoff import attach, blank_labels
from stepgraph.labels.store import read_store
from stepgraph.labels.votes import agreed_labels


def training_split(id_: str) -> Split:
    """Return train, or validation for a tenth. Tests are better made of labels by people."""
    return "train" if int(digest(id_), 16) % 10 else "validation"


def with_labels(procedures: Iterable[Procedure], store: Path) -> Iterator[Procedure]:
    """Yield each procedure with its labels. One whose steps are no longer those labelled is left out."""
    agreed = agreed_labels(read_store(store))
    for procedure in procedures:
        labels = agreed[procedure.id]
        if [step.key for step in labels.steps] == [step.key for step in blank_labels(procedure).steps]:
            yield attach(procedure, labels).procedure
        else:
            say(f"warning: {procedure.id}: left out, since its steps have changed since it was labelled")
