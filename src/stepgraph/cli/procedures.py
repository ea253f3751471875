"""Commands that read and write procedures."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.cli.output import check_out, destination
from stepgraph.cli.shared import (
    Device,
    Errors,
    OnlySplit,
    Out,
    UniqueIds,
    WeightsFolder,
    choose_device,
    each_file,
)
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.core.procedure import Procedure, Split
from stepgraph.output.predictions.formats import Format, format_of
from stepgraph.storage.media import is_missing
from stepgraph.storage.procedures import read_procedures


def predict(
    inputs: Annotated[
        list[str],
        typer.Argument(
            help="Text, Markdown, saved pages, URLs, JSON Lines or tables. Or steps and their video."
        ),
    ],
    models: Annotated[Path, typer.Option(help="A data set's trained models.")] = Path("models/starter"),
    keep_spans: Annotated[bool, typer.Option("--keep-spans", help="Ground the input's own spans.")] = False,
    format: Annotated[Format | None, typer.Option(help="Without it, as --out is named, or jsonl.")] = None,
    out: Out = None,
    weights: WeightsFolder = None,
    device: Device = None,
    frames: Annotated[
        Path | None, typer.Option(help="For a video's frames. Without it, `keyframes` beside the output.")
    ] = None,
) -> None:
    """Fill in each step's dependencies, entities and boxes."""
    from stepgraph.api import Models, Predictions
    from stepgraph.readers.kinds import is_video

    check_out(out, [*inputs, models, weights])
    videos = [argument for argument in inputs if is_video(str(argument))]
    sources = [argument for argument in inputs if argument not in videos]
    if videos and len(sources) != 1:
        raise StepgraphError(f"{videos[0]}: a video needs its steps; give one file of them beside it")
    format = format_of(out, format)
    if format == Format.jsonl:  # The other formats refer to no files.
        frames = frames or (out.parent if out else Path()) / "keyframes"
    choose_device(device)
    loaded, errors, collected = Models(models, weights), Errors(), Predictions([])
    ids = UniqueIds(errors)
    for source in sources:
        try:
            predictions = loaded.predict(
                source, videos=videos, frames=frames, keep_spans=keep_spans, on_error=errors.report
            )
        except StepgraphError as error:
            errors.report(error)
            continue
        if format == Format.jsonl:
            predictions.procedures = ids.new(predictions, source)
        if out or format != Format.jsonl:
            collected = Predictions(
                collected.procedures + predictions.procedures, collected.files | predictions.files
            )
        else:
            sys.stdout.buffer.write(predictions.render(format).encode())
    if out and collected:
        check_out(out, collected.files.values())
        collected.save(destination(out, complete=not errors), format)
    elif collected:
        sys.stdout.buffer.write(collected.render(format).encode())
    raise typer.Exit(1 if errors else 0)


def parse(
    files: Annotated[list[Path], typer.Argument(help="Saved pages or API replies.")],
    url: Annotated[str | None, typer.Option(help="The page's address, if it does not state one.")] = None,
    out: Out = None,
) -> None:
    """Read saved pages as procedures, with their steps as the page has them."""
    from stepgraph.readers.page import Page
    from stepgraph.readers.parse import MAX_PAGE_BYTES, parse_page

    if url and "://" not in url:
        url = f"https://{url}"
    if url and not Page(b"").link(url):
        raise StepgraphError(f"--url: {url!r} is not an http(s) URL")

    def work(path: Path) -> list[Procedure]:
        with naming(path), path.open("rb") as file:
            return [parse_page(file.read(MAX_PAGE_BYTES + 1), str(path), url)]

    each_file(files, work, out, Errors())


def cat(
    tables: Annotated[list[Path], typer.Argument(help="Procedures, as Parquet tables or JSON Lines.")],
    corpus: Annotated[str | None, typer.Option(help="Only this corpus.")] = None,
    split: OnlySplit = None,
    out: Out = None,
) -> None:
    """Check procedures, and print them as JSON Lines."""
    errors = Errors()
    images = (out.parent if out else Path()) / "images"

    def work(path: Path) -> list[Procedure]:
        procedures = read_procedures(path, errors.report, images)
        chosen = procedures and _select(procedures, path, corpus, split)
        for procedure in chosen:
            for number, step in enumerate(procedure.steps):
                for image in filter(is_missing, step.images):
                    where = f"{path}: {procedure.id}, steps[{number}]"
                    errors.report(StepgraphError(f"{where}: {image}: no such image file"))
        return chosen

    each_file(tables, work, out, errors)


def score(gold: Path, predicted: Path, split: OnlySplit = None) -> None:
    """Score predictions against labels, with 95% intervals."""
    from stepgraph.tasks.scoring import score_predictions

    labelled = _select(read_procedures(gold), gold, None, split)
    print(json.dumps(score_predictions(labelled, read_procedures(predicted), str(predicted)), indent=2))


def _select(
    procedures: list[Procedure], path: Path, corpus: str | None, split: Split | None
) -> list[Procedure]:
    chosen = [p for p in procedures if corpus in (None, p.corpus) and split in (None, p.split)]
    if not chosen:
        raise StepgraphError(f"{path}: has no procedure in {' '.join(filter(None, [corpus, split]))}")
    return chosen
