"""VinVL's own output."""

import base64
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import assert_one_error, cli, document
from PIL import Image

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.core.procedure import Step
from stepgraph.encoders.back_ends.vinvl.tsv import Tsv
from stepgraph.storage.jsonl import write_jsonl


def detection(name, conf, rect):
    feature = base64.b64encode(np.full(2048, conf, np.float32)).decode()
    return {"rect": rect, "bbox_id": 0, "class": name, "conf": conf, "feature": feature}


EGG, PAN = detection("egg", 0.25, [50, 25, 100, 50]), detection("pan", 0.75, [0, 0, 150, 100])


def line(key, *objects):
    return f"{key}\t{json.dumps({'objects': objects, 'relations': None})}\n"


@pytest.fixture
def photo(tmp_path):
    """The photo is 200 by 100 pixels when it is upright."""
    (tmp_path / "crème").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200), "red").save(path := tmp_path / "crème/1.jpg", exif=exif)
    return path


def read(photo, content, with_features=True):
    (path := photo.with_name("p.tsv")).write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return Tsv(path).regions(photo, with_features)


def test_the_command_needs_no_weights_and_keeps_the_files_regions(photo, tmp_path):
    (tmp_path / "p.tsv").write_text(line("other", EGG) + line("1", EGG, PAN))
    write_jsonl([document(Step(text="Fry.", images=[str(photo)]))], tmp_path / "in.jsonl")
    command = ["features", "in.jsonl", "--out", "f.parquet", "--tsv", "p.tsv"]
    assert_one_error(cli(*command, cwd=tmp_path), "its proposer must be vinvl")
    assert cli(*command, "--proposer", "vinvl", "--encoder", "vinvl", cwd=tmp_path).stderr == ""

    table = pq.read_table(tmp_path / "f.parquet")
    (row,) = table.to_pylist()
    assert (row["classes"], row["scores"]) == (["pan", "egg"], [0.75, 0.25])
    assert row["boxes"] == [[0, 0, 0.75, 1], [0.25, 0.25, 0.5, 0.5]]
    assert row["features"] == [[0.75] * 2048, [0.25] * 2048]
    assert table.schema.metadata[b"weights"].decode() == f"tsv@sha256:{file_digest(tmp_path / 'p.tsv')}"


@pytest.mark.parametrize(
    "content",
    [
        line("1.jpg", EGG),
        line("1", PAN) + line("crème/1", EGG),
        "\ufeff" + line("1", EGG).replace("\n", "\r\n"),
        "\n" + line(" 1 ", EGG).strip("\n"),
        f"1\t{json.dumps([EGG])}",
    ],
    ids=["name", "longest key", "Windows", "spaces", "bare list"],
)
def test_the_ways_that_the_file_is_written(photo, content):
    found, classes = read(photo, content)
    assert (found["boxes"].tolist(), classes) == ([[0.25, 0.25, 0.5, 0.5]], ["egg"])


def test_a_key_may_be_the_images_digest_and_boxes_need_no_features(photo):
    assert read(photo, line(file_digest(photo), EGG | {"feature": None}), with_features=False)[1] == ["egg"]


FAULTS = {
    "no line has the name of": line("2", EGG),
    "lines 1 and 2 have the key '1'": line("1", EGG) * 2,
    "line 1: no tab": line("1", EGG).replace("\t", " "),
    "line 1: cut short": line("1", EGG)[:99],
    "not VinVL's JSON": '1\t{"num_boxes": 1, "features": ""}',
    "has no objects": line("1"),
    "which is 200x100": line("1", EGG | {"rect": [0, 0, 100, 200]}),
    "no `feature` of 2048 numbers": line("1", EGG | {"feature": "AAAA"}),
    "not UTF-8": line("1", EGG).encode("utf-16"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_file_names_its_cause(photo, cause):
    with pytest.raises(StepgraphError, match=f"p.tsv: .*{cause}"):
        read(photo, FAULTS[cause])


def test_a_key_that_fits_two_images_is_refused(photo, tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "1.png")
    (tmp_path / "p.tsv").write_text(line("1", EGG))
    tsv = Tsv(tmp_path / "p.tsv")
    tsv.regions(photo, False)
    with pytest.raises(StepgraphError, match="the key '1' fits both"):
        tsv.regions(tmp_path / "1.png", False)
