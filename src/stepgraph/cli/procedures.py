"""Commands that read and write procedures."""

import json
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.cli.shared import (
    Device,
    Errors,
    OnlySplit,
    Out,
    WeightsFolder,
    choose_device,
    each_file,
    read_procedures,
)
from stepgraph.console import progress
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure, Split
from stepgraph.storage.files import naming


class Format(StrEnum):
    jsonl = "jsonl"


def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Procedures, as JSON Lines or a Parquet table.")],
    models: Annotated[Path, typer.Option(help="A data set's trained models.")] = Path("models/starter"),
    keep_spans: Annotated[bool, typer.Option("--keep-spans", help="Ground the input's own spans.")] = False,
    format: Format = Format.jsonl,
    out: Out = None,
    weights: WeightsFolder = None,
    device: Device = None,
) -> None:
    """Fill in each step's dependencies, entities and boxes."""
    from stepgraph.crawl.images import local_images
    from stepgraph.predict import Predictor

    if out and any(out.resolve() == path.resolve() for path in inputs):
        raise StepgraphError(f"{out}: is an input too, and predictions would replace its labels")
    choose_device(device)
    predictor, errors = Predictor(models, weights), Errors()

    def work(path: Path) -> list[Procedure]:
        procedures = read_procedures(path)
        with tempfile.TemporaryDirectory() as downloads:
            files = local_images(procedures, path, Path(downloads), errors.report)
            return [
                predictor.predict_with_files(p, files, keep_spans) for p in progress(procedures, path.name)
            ]

    each_file(inputs, work, out, errors)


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
    each_file(tables, lambda path: _select(path, corpus, split), out, Errors())


def score(gold: Path, predicted: Path, split: OnlySplit = None) -> None:
    """Score predictions against labels, with 95% intervals."""
    from stepgraph.score import score_predictions

    print(
        json.dumps(
            score_predictions(_select(gold, None, split), read_procedures(predicted), str(predicted)),
            indent=2,
        )
    )


def _select(path: Path, corpus: str | None, split: Split | None) -> list[Procedure]:
    chosen = [p for p in read_procedures(path) if corpus in (None, p.corpus) and split in (None, p.split)]
    if not chosen:
        raise StepgraphError(f"{path}: has no procedure in {' '.join(filter(None, [corpus, split]))}")
    return chosen
