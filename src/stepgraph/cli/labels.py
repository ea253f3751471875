"""`stepgraph labels`: the labelling loop."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from stepgraph.cli.output import check_out, check_out_beside, destination, print_procedures, save_procedures
from stepgraph.cli.shared import ANY_INPUT, Errors, Out
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError, stop
from stepgraph.core.procedure import Procedure

app = typer.Typer(help="Choose documents, label them, and bring the labels back.", no_args_is_help=True)

Tool = Annotated[Literal["label-studio", "brat", "voc"], typer.Option("--format")]
Dataset = Annotated[str, typer.Option(help="The data set.")]
Home = Annotated[Path, typer.Option(help="Label Studio's own folder.")]
Count = Annotated[int, typer.Option(min=1, help="Documents.")]
Twice = Annotated[float, typer.Option(min=0, max=1, help="The share of them that two people label.")]
By = Annotated[Literal["uncertainty", "random"], typer.Option(help="How training documents are chosen.")]
Into = Annotated[str | None, typer.Option(metavar="DATASET", help="Add to this data set's labels.")]
HOME = Path(".label-studio")


@app.command()
def serve(port: Annotated[int, typer.Option(min=1, max=65535)] = 8080, home: Home = HOME) -> None:
    """Run Label Studio on loopback. The first time, install it."""
    from stepgraph.labels.tools.studio import server

    server.serve(home, port)


@app.command("next")
def next_(
    dataset: Dataset = "web",
    count: Count = 20,
    twice: Twice = 0.15,
    by: By = "uncertainty",
    seed: int = 0,
    out: Annotated[Path | None, typer.Option(help="Write the documents here too, to export them.")] = None,
) -> None:
    """Print which documents to label next."""
    from stepgraph.project.labelling.choose import choose
    from stepgraph.project.labelling.pool import unlabelled

    check_out(out)
    if not (chosen := choose(unlabelled(dataset), count, twice, by, seed)):
        raise StepgraphError(f"{dataset}: has no unlabelled documents")
    for procedure, uncertainty, labellers in chosen:
        fields = procedure.model_dump(include={"id", "split", "site", "topics"})
        print(json.dumps(fields | {"uncertainty": uncertainty, "labellers": labellers}))
    if out:
        save_procedures([choice.procedure for choice in chosen], out, complete=True)


@app.command()
def load(
    dataset: Dataset = "web",
    count: Count = 20,
    twice: Twice = 0.15,
    by: By = "uncertainty",
    seed: int = 0,
    home: Home = HOME,
) -> None:
    """Create Label Studio's projects, and load the next documents into them with their predictions."""
    from stepgraph.labels.tools.studio.client import Studio
    from stepgraph.project.labelling.choose import choose
    from stepgraph.project.labelling.pool import offered_images, unlabelled

    pool, studio = unlabelled(dataset), Studio(home, dataset)
    loaded = studio.documents()
    if not (chosen := choose([p for p in pool if p.id not in loaded], count, twice, by, seed)):
        raise StepgraphError(f"{dataset}: has no unlabelled documents that are not loaded already")
    offered = offered_images(dataset, (choice.procedure for choice in chosen))
    for project, added in studio.load([(p, offered[p.id], labellers) for p, _, labellers in chosen]):
        print(f"{project}: {added} new tasks at {studio.login.url}/projects/{studio.projects[project]}")


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="An export, a folder of files, or Label Studio's own folder.")],
    tool: Tool,
    into: Into = None,
    labeller: Annotated[
        str | None, typer.Option(help="Who made them. It prefixes Label Studio's users.")
    ] = None,
    labelled_by: Annotated[Literal["human", "model"] | None, typer.Option(help="Without it, human.")] = None,
    confidence: Annotated[float | None, typer.Option(min=0, max=1, help="Where none is stated.")] = None,
    checked: Annotated[
        bool, typer.Option("--checked", help="Someone has checked the BRAT and VOC files that are unchanged.")
    ] = False,
    out: Out = None,
) -> None:
    """Print labelled procedures. What does not fit is reported, and the rest is imported."""
    from stepgraph.project.labelling.importing import Credit, import_labels

    # No tool's folder holds procedures, so those may be kept there.
    check_out(out, [] if out and path.is_dir() and out.suffix in (".jsonl", ".parquet") else [path])
    errors = Errors()
    credit = Credit(labeller, labelled_by, confidence, checked)
    _finish(import_labels(path, tool, into, credit, errors.report), out, errors)


@app.command()
def ask(
    source: Annotated[str, typer.Argument(metavar="INPUT", help=ANY_INPUT)],
    model: Annotated[str, typer.Option(help="The language model, as the server names it.")],
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Any key is read from OPENAI_API_KEY.")
    ] = None,
    write_batch: Annotated[
        Path | None, typer.Option(help="Write the requests here, and send nothing.")
    ] = None,
    read_batch: Annotated[Path | None, typer.Option(help="Read the replies to such a file.")] = None,
    into: Into = None,
    temperature: Annotated[float | None, typer.Option(min=0, max=2, help="Without it, the server's.")] = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Requests at once.")] = 4,
    out: Out = None,
) -> None:
    """Have a language model label steps, edges and spans, and print the procedures."""
    from stepgraph.curate.inputs.sources import Sources, procedures_in
    from stepgraph.labels.tools.language_model import batch
    from stepgraph.labels.tools.language_model.request import Labeller
    from stepgraph.project.labelling.asking import keep_answers, known_to

    if sum(map(bool, [endpoint, write_batch, read_batch])) != 1:
        raise StepgraphError("give one of --endpoint, --write-batch and --read-batch")
    if write_batch and (out or into):
        raise StepgraphError("--write-batch gives no labels yet; use --out and --into with --read-batch")
    check_out_beside(out or write_batch, [source])
    check_out(out, [read_batch])
    errors, labeller = Errors(), Labeller(model, temperature)
    procedures = procedures_in(Sources(errors.report).read(source))
    procedures = known_to(into, procedures, errors.report) if into else procedures
    answers = {}
    if write_batch:
        batch.write_batch(procedures, labeller, destination(write_batch, complete=not errors))
    elif read_batch:
        answers = batch.read_batch(procedures, read_batch, errors.report)
    elif endpoint:
        from stepgraph.labels.tools.language_model.endpoint import Endpoint, ask

        answers = ask(procedures, Endpoint(endpoint), labeller, jobs, errors.report)
    _finish(keep_answers(procedures, answers, model, into), out, errors)


def _finish(procedures: list[Procedure], out: Path | None, errors: Errors) -> None:
    if out:
        save_procedures(procedures, out, complete=not errors)
    else:
        print_procedures(procedures)
    raise typer.Exit(1 if errors else 0)


@app.command()
def export(
    source: Annotated[str, typer.Argument(metavar="INPUT", help=ANY_INPUT)],
    tool: Tool,
    out: Annotated[Path, typer.Option(help="A new folder.")],
) -> None:
    """Write procedures as a tool's files, and say what those cannot hold."""
    from stepgraph.curate.inputs.folders import would_be_read
    from stepgraph.curate.inputs.sources import Sources, procedures_in
    from stepgraph.labels.tools.files import write_files

    check_out(out, [source])
    if would_be_read(out.resolve() / "a.txt", Path(source).resolve()):
        raise StepgraphError(f"{out}: its files would be read as how-tos in {source}; put --out elsewhere")
    errors = Errors()
    # An export cannot be written over, so a fault stops it, unless that is one file's among a folder's.
    sources = Sources(errors.report if Path(source).is_dir() else stop)
    procedures = procedures_in(inputs := sources.read(source))
    if not procedures:
        raise typer.Exit(1)
    with tempfile.TemporaryDirectory() as downloads:
        files = {}
        if tool != "brat":
            files = sources.local_media(inputs, Path(downloads))
            readable = {image: image for image in files}  # A URL stays a URL.
            procedures = [procedure.with_files(readable) for procedure in procedures]
        lost = write_files(procedures, out, tool, files)
    for what, count in lost.items():
        say(f"warning: {tool} cannot hold {what} ({count})")
    raise typer.Exit(1 if errors else 0)


@app.command()
def agreement(dataset: Dataset = "web") -> None:
    """Print Cohen's kappa, and the agreement on spans and boxes, for each pair of labellers."""
    from stepgraph.core.markdown import table
    from stepgraph.labels import agreement
    from stepgraph.labels.store import read_store
    from stepgraph.project.labelling.pool import existing_store

    if not (results := list(agreement.agreement(read_store(store := existing_store(dataset))))):
        raise StepgraphError(f"{store}: no document has been labelled twice")
    rows = [
        (*result[:2], "undefined" if result.value is None else f"{result.value:.3f}", *result[3:])
        for result in results
    ]
    print(table(agreement.Agreement._fields, rows, markdown=False))


@app.command()
def disputes(dataset: Dataset = "web") -> None:
    """Print each question that labellers answered differently, with the answer that the vote kept."""
    from stepgraph.project.labelling.disputes import worded_disputes

    for dispute in worded_disputes(dataset):
        print(json.dumps(dispute, ensure_ascii=False))
