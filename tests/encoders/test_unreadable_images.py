"""Any bytes give an image or a named error, and one bad image stops nothing."""

import json
import shutil
import struct
import zlib
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import ROOT, document, mention, picture
from hypothesis import given, settings
from hypothesis import strategies as st
from photos import KINDS, export, noise, odd_exif, photo, saved, with_segment
from PIL import Image
from typer.testing import CliRunner

from pipelines.features import shard_features
from stages import align, assemble
from stages._run import Run
from stepgraph.cli import app
from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Step
from stepgraph.curate.keyframes.table import write_keyframes
from stepgraph.encoders import table
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.output.predictions.page import page
from stepgraph.storage.images import FORMATS, open_image
from stepgraph.storage.jsonl import write_jsonl
from stepgraph.storage.tables import read_table, write_table

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\.")  # the library's own filter, which pytest resets
PHOTOS = {kind: photo(kind) for kind in KINDS}
BOX = (0.1, 0.1, 0.5, 0.5)


def opened(content, folder):
    (path := folder / "photo").write_bytes(content)
    return open_image(path)


@settings(max_examples=400)
@given(st.sampled_from(list(KINDS)), st.randoms(use_true_random=False))
def test_any_damage_gives_an_image_or_one_line(tmp_path_factory, kind, random):
    content = bytearray(PHOTOS[kind])
    for _ in range(random.randint(1, 4)):
        content[random.randrange(len(content))] = random.randrange(256)
    try:
        assert opened(content, tmp_path_factory.getbasetemp()).mode == "RGB"
    except StepgraphError as error:
        assert "photo: " in str(error) and "\n" not in str(error)


def test_a_damaged_avif_is_named(tmp_path):
    content = saved(noise(), "AVIF")
    start = content.index(b"mdat") + 4
    with pytest.raises(StepgraphError, match="photo: the image is damaged"):
        opened(content[:start] + bytes(len(content) - start), tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_is_cut_short_is_never_taken_for_whole(format, tmp_path):
    content = saved(noise(size=(96, 64)), format)
    for share in (0.3, 0.6, 0.9):
        with pytest.raises(StepgraphError):
            opened(content[: int(share * len(content))], tmp_path)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_with_an_odd_exif_tag_opens_upright(format, tmp_path):
    upright = opened(saved(noise(), format), tmp_path).transpose(Image.Transpose.ROTATE_270)
    found = opened(saved(noise(), format, exif=odd_exif()), tmp_path)
    assert (found.size, found.tobytes()) == ((32, 48), upright.tobytes())


def test_metadata_that_cannot_be_read_at_all_is_passed_over(tmp_path):
    assert opened(saved(noise(), "PNG", exif=b"Exif\0\0nonsense"), tmp_path).size == (48, 32)
    assert opened(with_segment(saved(noise(), "JPEG", exif=odd_exif()), 0xE0, b"JFIF"), tmp_path).size == (
        32,
        48,
    )
    png, bad_text = saved(noise(), "PNG", exif=odd_exif()), struct.pack(">I4s3sI", 3, b"tEXt", b"a\0b", 0)
    assert opened(png[:33] + bad_text + png[33:], tmp_path).size == (32, 48)
    assert opened(PHOTOS["avif"].replace(b"MM\0*\0\0\0\x08", b"MM\0*\xff\xff\xff\xff"), tmp_path).size == (
        32,
        48,
    )


def test_a_device_is_not_read_for_ever():
    with pytest.raises(StepgraphError, match="/dev/zero: not a"):
        open_image("/dev/zero")


def test_pixels_are_those_that_cached_features_were_computed_from(tmp_path):
    """When this changes, `PIXELS_VERSION` must too."""
    contents = [photo("png", orientation) for orientation in range(1, 9)]
    contents += [PHOTOS["tiff"], saved(Image.frombytes("I;16", (48, 48), noise().tobytes()), "PNG")]
    assert zlib.crc32(b"".join(opened(own, tmp_path).tobytes() for own in contents)) == 1208964456


@pytest.fixture
def how_to(tmp_path):
    """Its step has a damaged, a missing and a good image, with a box in the first and in the last."""
    picture(tmp_path / "good.png")
    (tmp_path / "bad.jpg").write_bytes(PHOTOS["jpeg"][:-600])
    text, images = "An egg in a bowl", [str(tmp_path / name) for name in ("bad.jpg", "gone.jpg", "good.png")]
    entities = [mention(text, "egg", boxes=[BOX]), mention(text, "bowl", boxes=[BOX], image=2)]
    return document(Step(text=text, images=images, entities=entities), split="train", licence="MIT")


def assert_both_named(text):
    assert text.count("bad.jpg: the image is damaged") == text.count("gone.jpg: No such file") == 1


def assert_only_the_good_is_left(procedure):
    (step,) = procedure.steps
    assert [Path(image).name for image in step.images] == ["good.png"]
    assert [(entity.image or 0, entity.boxes) for entity in step.entities] == [(0, None), (0, [BOX])]


def test_the_features_command_does_the_rest_and_fails(how_to, tmp_path):
    write_jsonl([how_to], tmp_path / "in.jsonl")
    out = tmp_path / "f.parquet"
    result = CliRunner().invoke(app, ["features", str(tmp_path / "in.jsonl"), "--out", str(out)])
    assert_both_named(result.stderr)
    assert result.exit_code == 1 and "none for the 2 images" in str(result.exception)
    assert pq.read_table(out)["image"].to_pylist() == [2]


def test_the_features_stage_does_the_rest_and_models_can_use_it(how_to, tmp_path, capsys):
    write_table([how_to], documents := tmp_path / "documents.parquet")
    shard = table.shard_of(how_to.id)
    written = shard_features.fn(documents, shard, tmp_path, FeatureSettings(), BackEnds())
    assert (written.rows, len(written.unreadable)) == (1, 2)
    assert_both_named(capsys.readouterr().err)
    features = table.read_features([how_to], [table.shard_table(tmp_path, shard)])
    (usable,) = table.with_features([how_to], features)
    assert_only_the_good_is_left(usable)
    assert len(table.first_image(features, usable.steps[0]).boxes)


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("data/mine/render").mkdir(parents=True)
    Path("data/mine/render/labels.jsonl").touch()
    return Run("mine")


def test_align_leaves_them_out_and_counts_them(how_to, run, capsys):
    (step,) = how_to.without_labels().steps
    sentences = [step.model_copy(update={"text": text, "split_from": 0}) for text in ("An apple.", "A saw.")]
    write_table([document(*sentences)], run.table("filter"))
    write_keyframes({}, run.table("keyframes", "keyframes"))
    align.main(run)
    assert [Path(image).name for image in read_table(run.table("align"))[0].all_images] == ["good.png"]
    assert json.loads((run.reports / "align.json").read_text())["unreadable_images"] == 2
    assert_both_named(capsys.readouterr().err)


def test_assemble_leaves_them_out_and_counts_them(how_to, run, capsys):
    write_table([], run.table("align"))
    write_table([how_to.model_copy(update={"corpus": "own"})], run.table("corpora"))
    assemble.main(run)
    assert_only_the_good_is_left(*read_table(run.table("assemble", "labelled")))
    assert json.loads((run.reports / "assemble.json").read_text())["unreadable_images"] == 2
    assert_both_named(capsys.readouterr().err)


def test_tuning_does_the_rest_and_fails(how_to, tmp_path):
    for category in ("a", "b"):
        (folder := tmp_path / "photos" / category).mkdir(parents=True)
        for seed in range(2):
            noise(seed).save(folder / f"{seed}.png")
    shutil.copy(tmp_path / "bad.jpg", folder)
    out = tmp_path / "tuned.safetensors"
    result = CliRunner().invoke(app, ["tune-resnet", str(folder.parent), "--out", str(out), "--epochs", "1"])
    assert result.exit_code == 1 and result.stderr.count("bad.jpg: the image is damaged") == 1
    assert out.stat().st_size and result.stdout.startswith("resnet:")


def test_export_does_the_rest_and_fails(how_to, tmp_path):
    result = export([how_to, how_to.model_copy(update={"id": "closed", "licence": None})], tmp_path)
    assert result.returncode == 1 and "without the 2 images" in result.stderr
    assert_both_named(result.stderr)
    for form in ("whole", "links"):
        ((step,),) = pq.read_table(tmp_path / "out" / form)["steps"].to_pylist()
        assert len(step["images"]) == 1
        assert [entity["boxes"] for entity in step["entities"]] == [None, [list(BOX)]]


def test_a_page_shows_the_rest(how_to, capsys):
    assert page([how_to], {image: image for image in how_to.all_images}).count("data:image/webp") == 1
    assert_both_named(capsys.readouterr().err)
