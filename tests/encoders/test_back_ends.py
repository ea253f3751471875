"""Proposers with encoders, their weights, and what trains on them."""

import json
import os
from itertools import product

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from helpers import assert_one_error, cli, document, mention, params, strip
from PIL import Image
from stepgraph.encoders.extract import image_features
from stepgraph.tasks.grounding.models import MODELS
from torch import nn

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.core.procedure import Step
from stepgraph.core.words import word_spans
from stepgraph.encoders.back_ends.checkpoints import Checkpointed, named
from stepgraph.encoders.back_ends.vinvl.back_end import LABEL_MAP
from stepgraph.encoders.describer import REGION_SIZES, Describer, compute_features, write_features
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.table import first_image, glip_words, read_features
from stepgraph.encoders.weights import FILES, Weights
from stepgraph.storage.jsonl import write_jsonl
from stepgraph.tasks.grounding.methods.seqgmper_paper import PaperSettings
from stepgraph.tasks.grounding.seq_gmper.inputs import word_vectors
from stepgraph.training.data import TrainingData

SETTINGS = FeatureSettings(top_k=5)
PAPER = BackEnds(proposer="vinvl", encoder="glip", weights="seeded")
FRY, SERVE = "Fry the jalapeños.", "Serve in a bowl."


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    return str(strip(tmp_path_factory.mktemp("back-ends") / "strip.png"))


@pytest.mark.parametrize(("proposer", "encoder"), list(product(REGION_SIZES, repeat=2)))
def test_any_proposer_works_with_any_encoder(photo, proposer, encoder):
    def described(encoder):
        back_ends = BackEnds(proposer=proposer, encoder=encoder, weights="seeded")
        return Describer(SETTINGS, back_ends).describe(photo, FRY)

    image, classes, words = described(encoder)
    assert np.array_equal(image.boxes, described("owlvit").image.boxes)
    assert (image.boxes[:, :2] < image.boxes[:, 2:]).all() and 0 <= image.boxes.min() < image.boxes.max() <= 1
    assert image.scores.tolist() == sorted(image.scores, reverse=True)
    assert image.features.shape == (5, REGION_SIZES[encoder]) and image.features.std(0).any()
    assert len(classes or []) == (0 if proposer == "owlvit" else 5)
    assert (words is not None) == (encoder == "glip")
    if proposer == encoder == "owlvit":
        assert all(map(np.array_equal, image, image_features(photo, SETTINGS)))


def test_one_photo_under_two_texts_has_two_descriptions_in_the_cache_and_the_table(photo, tmp_path, capsys):
    procedure = document(Step(text=FRY, images=[photo]), Step(text=SERVE, images=[photo]), "Eat.")
    write_features([procedure], tmp_path / "f.parquet", SETTINGS, PAPER)
    made_by = pq.read_schema(tmp_path / "f.parquet").metadata
    assert [made_by[key] for key in (b"proposer", b"encoder", b"weights")] == [b"vinvl", b"glip", b"seeded"]
    stored, fresh = (
        read_features([procedure], [tmp_path / "f.parquet"]),
        compute_features([procedure], SETTINGS, PAPER),
    )
    assert "warning: these features come from seeded weights" in capsys.readouterr().err

    fry, serve = (first_image(stored, step) for step in procedure.steps[:2])
    assert np.array_equal(fry.boxes, serve.boxes) and not np.array_equal(fry.features, serve.features)
    assert all(map(np.array_equal, serve, first_image(fresh, procedure.steps[1])))
    for step in procedure.steps:
        assert all(map(np.array_equal, glip_words(stored, step), glip_words(fresh, step)))
    pieces = [FRY[start:end] for start, end in glip_words(stored, procedure.steps[0]).spans]
    assert pieces == ["", "Fry", "the", "ja", "la", "peñ", "os", ".", ""]


def test_every_word_of_a_long_text_gets_its_own_first_piece():
    text = "🌶 Crème " + "stir, " * 140 + "jalapeños"
    words, read = word_spans(text), Describer(SETTINGS, PAPER).words_alone(text)
    assert len(read.vectors) > 256
    assert read.spans[word_vectors(words, read).word_starts, 0].tolist() == [start for start, _ in words]


def test_seqgmper_learns_from_glips_words_and_regions(photo):
    box = tuple(Describer(SETTINGS, PAPER).describe(photo, FRY).image.boxes[1].tolist())
    gold = document(
        Step(text=FRY, images=[photo], entities=[mention(FRY, "jalapeños", boxes=[box])]),
        Step(text=SERVE, entities=[mention(SERVE, "bowl")]),
    )
    features = compute_features([gold], SETTINGS, PAPER)
    quick = {"encoder": "glip", "size": 32, "epochs": 2, "learning_rate": 0.003}
    settings = params(PaperSettings, "train_grounding", "seqgmper_paper", **quick)
    model, _ = MODELS["seqgmper_paper"].train(TrainingData([gold] * 20, [gold]), features, settings)
    fry, serve = type(model).load(model.save()).predict(gold, features).steps
    assert [entity.text for entity in fry.entities + serve.entities] == ["jalapeños", "bowl"]
    assert fry.entities[0].boxes == [pytest.approx(box, abs=0.0001)]


class Tiny(Checkpointed):
    TITLE, IGNORED, GAINS = "Tiny", ("unused.*",), {}

    def __init__(self):
        super().__init__()
        self.body = named(layer=nn.Linear(2, 3))


GOOD = {"body.layer.weight": torch.ones(3, 2), "body.layer.bias": torch.arange(3.0)}


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "content",
    [
        GOOD,
        {name: own.half() for name, own in GOOD.items()},
        {
            "model": {f"module.{n}": own for n, own in (GOOD | {"unused.a": torch.ones(1)}).items()},
            "epoch": 3,
        },
    ],
)
def test_a_checkpoint_loads_however_it_is_wrapped(tmp_path, content, zipped):
    torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert Tiny.load(tmp_path / "a.pth", "cpu").body(torch.ones(2)).tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"body.layer.weight": torch.ones(3, 2)}, "not Tiny's: 1 missing, such as body.layer.bias"),
        (GOOD | {"body.extra": torch.ones(1)}, "1 unknown, such as body.extra"),
        (GOOD | {"body.layer.bias": torch.ones(4)}, "1 of another shape, such as body.layer.bias"),
        ([1, 2], "holds no state dict"),
        ({"model": GOOD, "hook": os.getcwd}, "not a checkpoint of plain tensors"),
        (b"<!doctype html>", "not a checkpoint of plain tensors"),
        (b"", "not a checkpoint of plain tensors"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path, content, cause):
    path = tmp_path / "a.pth"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(StepgraphError, match=f"a.pth: .*{cause}"):
        Tiny.load(path, "cpu")


def test_without_weights_the_command_says_what_is_missing_and_writes_nothing(photo, tmp_path):
    write_jsonl([document(Step(text=FRY, images=[photo]))], tmp_path / "in.jsonl")
    command = ["features", "in.jsonl", "--out", "f.parquet", "--proposer", "vinvl", "--encoder", "glip"]
    assert_one_error(cli(*command, cwd=tmp_path), *FILES["vinvl"], *FILES["glip"])
    (tmp_path / FILES["vinvl"][0]).touch()
    assert_one_error(
        cli(*command, "--weights", ".", cwd=tmp_path), f"missing {LABEL_MAP}, {FILES['glip'][0]}"
    )
    assert not (tmp_path / "f.parquet").exists()


def test_weights_are_named_by_their_digest_and_a_changed_file_is_refused(tmp_path):
    (checkpoint := tmp_path / FILES["vinvl"][0]).write_text("first")
    (tmp_path / LABEL_MAP).write_text(json.dumps({"label_to_idx": {f"thing {n}": n for n in range(1, 1595)}}))
    pinned = BackEnds(proposer="vinvl", weights=str(tmp_path), sha256={"vinvl": file_digest(checkpoint)})
    assert (
        Describer(SETTINGS, pinned).made_by()["weights"].endswith(f" vinvl@sha256:{file_digest(checkpoint)}")
    )
    assert Weights(pinned).vinvl_classes[1594] == "thing 1594"
    checkpoint.write_text("second")
    os.utime(checkpoint, (0, 0))
    with pytest.raises(StepgraphError, match=f"its SHA-256 is {file_digest(checkpoint)}"):
        Weights(pinned)
    (tmp_path / LABEL_MAP).write_text('{"label_to_idx": {"cat": 1}}')
    with pytest.raises(StepgraphError, match="not VinVL's label map"):
        Weights(pinned)


def test_the_check_draws_the_boxes_that_it_prints(photo, tmp_path):
    result = cli(
        "check-weights", photo, "--weights", "seeded", "--only", "glip", "--name", "pan", cwd=tmp_path
    )
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(own["back_end"], own["name"]) for own in found] == [("glip", "pan")] * 6
    drawn = np.array(Image.open(tmp_path / "boxes.png"))
    _, columns = (drawn == (0xE6, 0x19, 0x4B)).all(2).nonzero()  # the best box and its label
    assert columns.min() == pytest.approx(4 + 800 * found[0]["box"][0], abs=2)
    assert_one_error(cli("check-weights", photo, "--weights", "seeded", "--out", photo), "is an input too")
