"""One bad image stops nothing."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import ROOT, cli, document, mention, picture
from photos import export, noise, photo

from pipelines.features import shard_features
from stages import align, assemble
from stages._run import Run
from stepgraph.core.procedure import Step
from stepgraph.curate.keyframes.table import write_keyframes
from stepgraph.encoders import table
from stepgraph.encoders.readable import without_images
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.output.predictions.page import page
from stepgraph.storage.jsonl import write_jsonl
from stepgraph.storage.tables import read_table, write_table

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\.")  # The library sets this, but pytest resets it.
BOX = (0.1, 0.1, 0.5, 0.5)


@pytest.fixture
def how_to(tmp_path):
    """Its step has a damaged, a missing and a good image, with a box in the first and in the last."""
    picture(tmp_path / "good.png")
    (tmp_path / "bad.jpg").write_bytes(photo("jpeg")[:-600])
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
    result = cli("features", tmp_path / "in.jsonl", "--out", out)
    assert_both_named(result.stderr)
    assert result.returncode == 1 and "none for the 2 images" in result.stderr
    assert pq.read_table(out)["image"].to_pylist() == [2]


def test_the_features_stage_does_the_rest_and_models_can_use_it(how_to, tmp_path, capsys):
    written = shard_features([how_to], shard := tmp_path / "shard.parquet", FeatureSettings(), BackEnds())
    assert (written.rows, len(written.unreadable)) == (1, 2)
    assert_both_named(capsys.readouterr().err)
    features = table.read_features([how_to], [shard])
    usable = without_images(how_to, set(how_to.all_images) - features.keys())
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
    result = cli("tune-resnet", folder.parent, "--out", out, "--epochs", 1)
    assert result.returncode == 1 and result.stderr.count("bad.jpg: the image is damaged") == 1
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
