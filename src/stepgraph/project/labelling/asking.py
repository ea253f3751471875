"""Keep a language model's labels: on their procedures, and with a data set."""

from collections.abc import Mapping, Sequence

from stepgraph.core.console import say
from stepgraph.core.errors import OnError
from stepgraph.core.procedure import Procedure
from stepgraph.labels.reconcile import reconcile
from stepgraph.labels.standoff import Labels, StepLabel, attach
from stepgraph.labels.store import editing_store
from stepgraph.project.labelling.pool import existing_store, strangers


def known_to(dataset: str, procedures: Sequence[Procedure], report: OnError) -> list[Procedure]:
    """Return the procedures that the data set has, and report the others before anything is spent on them."""
    existing_store(dataset)
    unknown = strangers(dataset, (procedure.id for procedure in procedures), report)
    return [procedure for procedure in procedures if procedure.id not in unknown]


def keep_answers(
    procedures: Sequence[Procedure], answers: Mapping[str, list[StepLabel]], model: str, into: str | None
) -> list[Procedure]:
    """Return the procedures that were answered, with the model's labels in place of any others."""
    answered = [procedure for procedure in procedures if procedure.id in answers]
    submissions = [
        Labels(id=p.id, labelled_by="model", labeller=model, steps=answers[p.id]) for p in answered
    ]
    if into and submissions:
        with editing_store(path := existing_store(into)) as store:
            new, _ = reconcile(store, submissions, [], None)
        say(f"{path}: {new} of {len(submissions)} submissions are new")
    # The labels name no image, so no file is read for its hash.
    return [
        attach(procedure.without_labels(), labels, hash_of=str).procedure.with_own_fields_of(procedure)
        for procedure, labels in zip(answered, submissions, strict=True)
    ]
