"""The `stepgraph` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.console import progress, say
from stepgraph.errors import StepgraphError
from stepgraph.features.settings import BackEnds, FeatureSettings
from stepgraph.procedure import Procedure, Split
from stepgraph.storage.files import file_digest, naming
from stepgraph.storage.jsonl import read_jsonl, to_line, write_jsonl
from stepgraph.validation import validate
from stepgraph.video.settings import KeyframeSettings

app = typer.Typer(
    help="Step dependency graphs and grounded entities from illustrated how-tos.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Out = Annotated[Path | None, typer.Option(help="Write to this file, not to standard output.")]
OnlySplit = Annotated[Split | None, typer.Option(help="Only this split.")]
WeightsFolder = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|seeded", help="The folder of VinVL's and GLIP's files. Seeded weights are random."
    ),
]
KEYFRAMES, FEATURES, BACK_ENDS = KeyframeSettings(), FeatureSettings(), BackEnds()


class Format(StrEnum):
    jsonl = "jsonl"


def _read(path: Path) -> list[Procedure]:
    from stepgraph.storage.tables import read_table

    procedures = read_table(path) if path.suffix == ".parquet" else read_jsonl(path)
    if not procedures:
        raise StepgraphError(f"{path}: holds no procedures")
    return procedures


class _Errors(list[StepgraphError]):
    def report(self, error: StepgraphError) -> None:
        say(f"error: {error}")
        self.append(error)


def _each_file(
    paths: Iterable[Path], work: Callable[[Path], list[Procedure]], out: Path | None, errors: _Errors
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


@app.command()
def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Procedures, as JSON Lines or a Parquet table.")],
    models: Annotated[Path, typer.Option(help="A data set's trained models.")] = Path("models/starter"),
    keep_spans: Annotated[bool, typer.Option("--keep-spans", help="Ground the input's own spans.")] = False,
    format: Format = Format.jsonl,
    out: Out = None,
    weights: WeightsFolder = None,
) -> None:
    """Fill in each step's dependencies, entities and boxes."""
    from stepgraph.crawl.images import local_images
    from stepgraph.predict import Predictor

    if out and any(out.resolve() == path.resolve() for path in inputs):
        raise StepgraphError(f"{out}: is an input too, and predictions would replace its labels")
    predictor, errors = Predictor(models, weights), _Errors()

    def work(path: Path) -> list[Procedure]:
        procedures = _read(path)
        with tempfile.TemporaryDirectory() as downloads:
            files = local_images(procedures, path, Path(downloads), errors.report)
            return [
                predictor.predict_with_files(p, files, keep_spans) for p in progress(procedures, path.name)
            ]

    _each_file(inputs, work, out, errors)


@app.command()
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

    _each_file(files, work, out, _Errors())


@app.command()
def forget(
    url: Annotated[str, typer.Argument(help="A page, a medium, or the start of a URL followed by *.")],
) -> None:
    """Delete a URL from every crawl, and never fetch it again. Run it in the project's folder."""
    from stepgraph.crawl.exclusions import EXCLUDED
    from stepgraph.crawl.forget import forget_url

    if not EXCLUDED.parent.is_dir():
        raise StepgraphError(f"{EXCLUDED.parent}: no such folder; run this in the project's folder")
    removed = forget_url(url, EXCLUDED, Path("data"))
    print(f"{url} is listed in {EXCLUDED}. Commit that file.")
    for name, count in removed.items():
        print(f"Deleted {count} from the crawl of `{name}`. To rebuild without it: make run DATASET={name}")
    print(
        "DVC's cache and remote keep earlier runs: see docs/crawling.md."
        if removed
        else "No crawl here holds it."
    )


@app.command()
def keyframes(
    video: Path,
    out: Annotated[Path, typer.Option(help="The folder for the frames.")],
    interval: Annotated[float, typer.Option(help="Seconds between samples.")] = KEYFRAMES.interval,
    max_similarity: Annotated[
        float, typer.Option(help="Of a run of frames with a higher cosine, keep the sharpest.")
    ] = KEYFRAMES.max_similarity,
    min_side: Annotated[int, typer.Option(help="Drop frames with a shorter side.")] = KEYFRAMES.min_side,
    max_blur: Annotated[float, typer.Option(help="1 keeps blurred frames.")] = KEYFRAMES.max_blur,
    max_seconds: Annotated[float, typer.Option(help="Refuse a longer video.")] = KEYFRAMES.max_seconds,
) -> None:
    """Save a video's keyframes, and print the time and path of each."""
    from stepgraph.video.keyframes import extract_keyframes

    limits = {
        "max_similarity": max_similarity,
        "min_side": min_side,
        "max_blur": max_blur,
        "max_seconds": max_seconds,
    }
    settings = validate(KeyframeSettings, {"interval": interval, **limits}, "options")
    found = extract_keyframes(video, out, settings)
    if not found.kept:
        causes = " or ".join(reason.replace("_", " ") for reason in found.dropped)
        raise StepgraphError(f"{video}: every frame is {causes}")
    for time, path in found.kept:
        print(json.dumps({"time": time, "path": str(path)}))


@app.command()
def features(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Procedures with images.")],
    out: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    proposer: Annotated[str, typer.Option(help="Finds boxes: owlvit, vinvl or glip.")] = BACK_ENDS.proposer,
    encoder: Annotated[str, typer.Option(help="Describes them: owlvit, vinvl or glip.")] = BACK_ENDS.encoder,
    top_k: Annotated[int, typer.Option(help="Regions for each image.")] = FEATURES.top_k,
    weights: WeightsFolder = None,
    tsv: Annotated[Path | None, typer.Option(help="VinVL's own output, in place of running it.")] = None,
) -> None:
    """Write a table of image vectors and regions, with a row for each step and image."""
    from stepgraph.crawl.images import local_images
    from stepgraph.features.table import write_features
    from stepgraph.features.weights import Weights

    settings = validate(FeatureSettings, {"top_k": top_k}, "options")
    pinned = tsv and {"path": str(tsv), "sha256": file_digest(tsv)}
    options = {"proposer": proposer, "encoder": encoder, "weights": weights, "tsv": pinned}
    back_ends = validate(BackEnds, options, "options")
    if weights and not back_ends.checkpoints:
        say("warning: --weights is not used, since neither VinVL nor GLIP runs")
    Weights(back_ends)  # before any download
    procedures = _read(source)
    with tempfile.TemporaryDirectory() as downloads:
        files = local_images(procedures, source, Path(downloads))
        write_features((p.with_images(files.__getitem__) for p in procedures), out, settings, back_ends)


@app.command()
def check_weights(
    photo: Path,
    weights: WeightsFolder = None,
    out: Annotated[Path, typer.Option(help="The picture to write.")] = Path("boxes.png"),
    only: Annotated[str | None, typer.Option(help="Check only vinvl, or only glip.")] = None,
    name: Annotated[
        list[str] | None, typer.Option(help="A thing for GLIP to find, in place of those that VinVL found.")
    ] = None,
) -> None:
    """Load VinVL and GLIP, run them on a photo, and draw their best boxes."""
    from stepgraph.features import check
    from stepgraph.features.regions import Describer

    if only not in (None, "vinvl", "glip"):
        raise StepgraphError(f"--only: choose vinvl or glip, not {only!r}")
    roles = {"proposer": only or "vinvl", "encoder": only or "glip", "weights": weights}
    describer = Describer(FEATURES, validate(BackEnds, roles, "options"))
    for found in check.check_weights(photo, describer, name or [], out):
        print(json.dumps(found._asdict()))
    say(f"The boxes are drawn in {out}.")


@app.command()
def tune_resnet(
    folder: Annotated[Path, typer.Argument(help="A subfolder of images for each category.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    epochs: int = 5,
    batch_size: int = 32,
    learning_rate: float = 0.0001,
    seed: int = 0,
) -> None:
    """Fine-tune ResNet-50 on food categories, and print the setting that uses it."""
    from stepgraph.learning import categories

    if out.suffix != ".safetensors":
        raise StepgraphError(f"--out: {out} must end in .safetensors")
    options = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    categories.tune_resnet(folder, out, validate(categories.TuningSettings, options, "options"))
    say("To use it, put this line under `features` in params.yaml:")
    print("resnet:", json.dumps({"path": str(out), "sha256": file_digest(out)}))


@app.command()
def cat(
    tables: Annotated[list[Path], typer.Argument(help="Procedures, as Parquet tables or JSON Lines.")],
    corpus: Annotated[str | None, typer.Option(help="Only this corpus.")] = None,
    split: OnlySplit = None,
    out: Out = None,
) -> None:
    """Check procedures, and print them as JSON Lines."""
    _each_file(tables, lambda path: _select(path, corpus, split), out, _Errors())


@app.command()
def score(gold: Path, predicted: Path, split: OnlySplit = None) -> None:
    """Score predictions against labels, with 95% intervals."""
    from stepgraph.score import score_predictions

    print(
        json.dumps(score_predictions(_select(gold, None, split), _read(predicted), str(predicted)), indent=2)
    )


def _select(path: Path, corpus: str | None, split: Split | None) -> list[Procedure]:
    chosen = [p for p in _read(path) if corpus in (None, p.corpus) and split in (None, p.split)]
    if not chosen:
        raise StepgraphError(f"{path}: has no procedure in {' '.join(filter(None, [corpus, split]))}")
    return chosen


def main() -> None:
    try:
        app()
    except StepgraphError as error:
        sys.exit(f"error: {error}")
