"""Commands for videos and images."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.cli.output import check_out, check_out_beside, destination
from stepgraph.cli.shared import ANY_INPUT, Device, Errors, WeightsFolder, choose_device
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.core.validation import validate
from stepgraph.curate.keyframes.settings import KeyframeSettings
from stepgraph.encoders.settings import BackEnds, FeatureSettings

KEYFRAMES, FEATURES, BACK_ENDS = KeyframeSettings(), FeatureSettings(), BackEnds()
Precision = Annotated[
    str, typer.Option(help="float32, bfloat16, or auto for the fastest that the device has.")
]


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
    decode_all: Annotated[bool, typer.Option("--decode-all", help="Slower, with exact times.")] = False,
    precision: Precision = KEYFRAMES.precision,
    device: Device = None,
) -> None:
    """Save a video's keyframes, and print the time and path of each."""
    from stepgraph.curate.keyframes.extract import extract_keyframes

    check_out(out, [video])
    limits = {
        "max_similarity": max_similarity,
        "min_side": min_side,
        "max_blur": max_blur,
        "max_seconds": max_seconds,
    }
    sampling = {"interval": interval, "decode_all": decode_all, "precision": precision}
    settings = validate(KeyframeSettings, sampling | limits, "options")
    choose_device(device)
    result = extract_keyframes(video, out, settings)
    if not result.kept:
        causes = " or ".join(reason.replace("_", " ") for reason in result.dropped)
        raise StepgraphError(f"{video}: every frame is {causes}")
    for time, path in result.kept:
        print(json.dumps({"time": time, "path": str(path)}))


def features(
    source: Annotated[str, typer.Argument(metavar="INPUT", help=ANY_INPUT)],
    out: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    proposer: Annotated[
        str, typer.Option(help="Finds boxes: owlvit, owlvit_siglip, vinvl or glip.")
    ] = BACK_ENDS.proposer,
    encoder: Annotated[
        str, typer.Option(help="Describes them: owlvit, owlvit_siglip, vinvl or glip.")
    ] = BACK_ENDS.encoder,
    top_k: Annotated[int, typer.Option(help="Regions for each image.")] = FEATURES.top_k,
    weights: WeightsFolder = None,
    tsv: Annotated[Path | None, typer.Option(help="VinVL's own output, in place of running it.")] = None,
    precision: Precision = FEATURES.precision,
    device: Device = None,
) -> None:
    """Write a table of image vectors and regions, with a row for each step and image."""
    from stepgraph.curate.inputs.sources import Sources, procedures_in
    from stepgraph.encoders.describer import write_features
    from stepgraph.encoders.weights import Weights, needed_files

    check_out_beside(out, [source])
    check_out(out, [weights, tsv])
    settings = validate(FeatureSettings, {"top_k": top_k, "precision": precision}, "options")
    choose_device(device)
    pinned = tsv and {"path": str(tsv), "sha256": file_digest(tsv)}
    options = {"proposer": proposer, "encoder": encoder, "weights": weights, "tsv": pinned}
    back_ends = validate(BackEnds, options, "options")
    if weights and not needed_files(back_ends):
        say("warning: --weights is not used, since neither VinVL nor GLIP runs")
    Weights(back_ends)  # This checks the weights before anything is downloaded.
    errors = Errors()
    sources = Sources(errors.report)
    procedures = procedures_in(inputs := sources.read(source))
    if not procedures:
        raise typer.Exit(1)
    with tempfile.TemporaryDirectory() as downloads:
        files = sources.local_media(inputs, Path(downloads))
        check_out(out, files.values())
        out = destination(out, complete=not errors)
        unreadable = {image for procedure in procedures for image in procedure.all_images} - files.keys()
        local = (procedure.with_images(lambda image: files.get(image, image)) for procedure in procedures)
        rows = write_features(local, out, settings, back_ends, unreadable)
    if errors:
        raise StepgraphError(
            f"{out}: has {rows} rows, and none for the {len(errors)} images or files named above"
        )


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
    from stepgraph.encoders import check_weights as check
    from stepgraph.encoders.describer import Describer

    check_out(out, [photo, weights])
    if only not in (None, "vinvl", "glip"):
        raise StepgraphError(f"--only: choose vinvl or glip, not {only!r}")
    roles = {"proposer": only or "vinvl", "encoder": only or "glip", "weights": weights}
    describer = Describer(FEATURES, validate(BackEnds, roles, "options"))
    for result in check.check_weights(photo, describer, name or [], out):
        print(json.dumps(result._asdict()))
    say(f"The boxes are drawn in {out}.")


def tune_resnet(
    folder: Annotated[Path, typer.Argument(help="A subfolder of images for each category.")],
    out: Annotated[Path, typer.Option(help="The .safetensors file to write.")],
    epochs: int = 5,
    batch_size: int = 32,
    learning_rate: float = 0.0001,
    seed: int = 0,
    device: Device = None,
) -> None:
    """Fine-tune ResNet-50 on food categories, and print the setting that uses it."""
    from stepgraph.training import tune_resnet as categories

    check_out(out, folder.glob("*/*"))
    if out.suffix != ".safetensors":
        raise StepgraphError(f"--out: {out} must end in .safetensors")
    options = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    choose_device(device)
    errors = Errors()
    categories.tune_resnet(
        folder, out, validate(categories.TuningSettings, options, "options"), errors.report
    )
    say("To use it, put this line under `features` in params.yaml:")
    print("resnet:", json.dumps({"path": str(out), "sha256": file_digest(out)}))
    if errors:
        raise StepgraphError(f"{out}: was trained without the {len(errors)} images named above")
