import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from describing import image_features
from helpers import assert_one_error, cli, document, picture
from PIL import Image

from stepgraph.compute.devices import has_int8
from stepgraph.compute.layers import make_int8
from stepgraph.core.errors import StepgraphError
from stepgraph.core.geometry import iou
from stepgraph.core.procedure import Step
from stepgraph.encoders.back_ends.owlvit.back_end import name_vectors
from stepgraph.encoders.back_ends.owlvit.detector import OwlVit
from stepgraph.encoders.describer import Describer
from stepgraph.encoders.pretrained import RESNET
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.siglip.matching import match_images, siglip_images, siglip_texts
from stepgraph.encoders.siglip.network import Siglip
from stepgraph.encoders.table import read_features
from stepgraph.storage.jsonl import write_jsonl

SETTINGS = FeatureSettings()


@pytest.mark.slow
def test_cached_regions_give_the_detectors_own_logit(tmp_path):
    image, model = picture(tmp_path / "a.png").image, OwlVit()
    text = model.tokenizer(["a photo of bowl"], padding="max_length", max_length=16, return_tensors="pt")
    with torch.inference_mode():
        logits = model.detector(**text, **model.processor(images=image, return_tensors="pt")).logits.flatten()
    ours = model.runner(576, bfloat16=False)(image)["features"] @ model.name_vectors(["bowl"])[0]
    assert np.abs(ours[:, None] - logits.numpy()).min(1).max() < 0.01
    assert ours.max() == pytest.approx(logits.max().item(), abs=0.5)


@pytest.mark.skipif(not has_int8(), reason="this CPU has no VNNI")
def test_an_8_bit_layer_keeps_small_rows_beside_huge_and_empty_ones():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(96, 40))
    network[0].weight.data[0] = network[0].bias.data[:] = 0
    rows = torch.randn(2, 4, 96) * torch.tensor([1e-3, 1, 1e4, 0])[:, None]
    with torch.inference_mode():
        exact = network(rows)
        make_int8(network)
        assert ((network(rows) - exact).norm(dim=-1) <= 0.02 * exact.norm(dim=-1)).all()


def test_the_fastest_precision_finds_the_same_regions_and_is_cached_apart(tmp_path):
    picture(path := tmp_path / "a.png")
    fast, exact = (image_features(path, FeatureSettings(precision=p)) for p in ("auto", "float32"))
    overlaps = iou(exact.boxes[:3], fast.boxes)
    twins = (torch.tensor(rows).float() for rows in (exact.features[:3], fast.features[overlaps.argmax(1)]))
    assert overlaps.max(1).min() > 0.85 and torch.cosine_similarity(*twins).min() > 0.98
    fastest = Describer(SETTINGS, BackEnds()).proposer.precision
    assert np.array_equal(fast.features, exact.features) == (fastest == "float32")


@pytest.mark.slow
def test_cached_vectors_give_siglips_own_logit(tmp_path):
    image, siglip = picture(tmp_path / "a.png").image, Siglip()
    text = siglip.tokenizer(["a bowl"], padding="max_length", max_length=64, return_tensors="pt")
    with torch.inference_mode():
        output = siglip.model(text["input_ids"], **siglip.processor(images=image, return_tensors="pt"))
    exact = FeatureSettings(precision="float32")
    ours = next(siglip_images([tmp_path / "a.png"], exact)) @ next(siglip_texts(["A Bowl"], exact))
    assert ours + siglip.model.logit_bias.item() == pytest.approx(output.logits_per_image.item(), abs=0.01)


@pytest.mark.slow
def test_a_name_finds_its_object_and_its_image(tmp_path):
    drawn = picture(tmp_path / "a.png", "scissors=scissors red; bowl=bowl white")
    picture(tmp_path / "b.png", "pan=pan black; egg=egg white in pan")
    found = image_features(tmp_path / "a.png", SETTINGS)
    best = found.boxes[(found.features @ name_vectors(["scissors"])[0]).argmax()]
    assert iou(best, drawn.boxes["scissors"]) > 0.5
    scores = match_images(
        [str(tmp_path / "a.png"), str(tmp_path / "b.png")], ["An egg", "The scissors"], SETTINGS
    )
    assert scores.argmax(1).tolist() == [1, 0]
    alone = match_images([str(tmp_path / "a.png")], ["An egg. " * 500, "", "The scissors"], SETTINGS)
    assert alone.argmax() == 2


def test_the_command_writes_a_row_for_each_step_and_image(tmp_path):
    picture(tmp_path / "a.png")
    Image.new("L", (1, 1)).save(tmp_path / "blank.png")
    images = [str(tmp_path / "a.png"), str(tmp_path / "blank.png")]
    procedure = document("No photo", Step(text="Two", images=images))
    write_jsonl([procedure], tmp_path / "in.jsonl")
    assert cli("features", "in.jsonl", "--out", "f.parquet", cwd=tmp_path).stderr == ""

    table = pq.read_table(tmp_path / "f.parquet")
    assert table.select(["step", "image"]).to_pydict() == {"step": [1, 1], "image": [0, 1]}
    assert (table.schema.metadata[b"proposer"], table.schema.metadata[b"encoder"]) == (b"owlvit", b"owlvit")
    assert table.schema.metadata[b"weights"].startswith(b"google/owlvit-base-patch32@")
    for image, stored in read_features([procedure], [tmp_path / "f.parquet"]).items():
        assert all(map(np.array_equal, stored, image_features(image, SETTINGS)))
        assert len(stored.boxes) and (stored.boxes[:, :2] < stored.boxes[:, 2:]).all()
        assert stored.boxes.min() >= 0 and stored.boxes.max() <= 1


def test_an_unknown_back_end_is_refused():
    assert_one_error(
        cli("features", "a.jsonl", "--out", "f.parquet", "--proposer", "yolo"), "proposer", "'yolo'"
    )


def test_weights_can_come_from_a_folder(tmp_path, monkeypatch):
    source = RESNET.folder()
    monkeypatch.setenv("STEPGRAPH_WEIGHTS", str(tmp_path))
    with pytest.raises(StepgraphError, match=r"model\.safetensors: missing from STEPGRAPH_WEIGHTS"):
        RESNET.folder()
    shutil.copytree(source, tmp_path / RESNET.name)
    assert RESNET.folder() == tmp_path / RESNET.name
