"""`stepgraph predict` with the models that the pipeline trained."""

import json
from pathlib import Path

import pytest
from helpers import assert_one_error, cli, picture, write_lines
from projects import (
    metrics,
)

from stepgraph.core.geometry import iou
from stepgraph.storage.jsonl import read_jsonl

pytestmark = pytest.mark.slow


def test_predict_agrees_with_the_metrics(starter, tmp_path):
    gold, predicted = tmp_path / "gold.jsonl", tmp_path / "predicted.jsonl"
    cli("cat", "data/starter/assemble/labelled.parquet", "--split", "test", "--out", gold, cwd=starter)
    assert cli("predict", gold, "--out", predicted, cwd=starter).stderr == ""
    scores = json.loads(cli("score", gold, predicted).stdout)
    reported = metrics(starter, "starter/workflow")["tracker"]["test"]["starter"]
    reported |= metrics(starter, "starter/grounding")["ranker"]["test"]["starter"]
    for measure in ("edge_f1", "recipe_f1", "far_edge_f1", "span_f1", "gmper_f1"):
        assert scores[measure] == reported[measure]
    assert [p.media for p in read_jsonl(predicted)] == [p.media for p in read_jsonl(gold)]


def test_predict_does_the_good_files_beside_a_bad_one(starter, tmp_path):
    good = write_lines(
        tmp_path / "good.jsonl", {"id": "é", "steps": [{"text": " Boil water. "}, {"text": ""}]}
    )
    result = cli("predict", write_lines(tmp_path / "bad.jsonl", "{oops"), good, cwd=starter)
    assert_one_error(result, "bad.jsonl:1", "not one JSON object")
    record = json.loads(result.stdout)
    assert (record["id"], [step["text"] for step in record["steps"]]) == ("é", [" Boil water. ", ""])
    assert all("after" in step and "entities" in step for step in record["steps"])
    assert_one_error(cli("predict", good, "--out", good, cwd=starter), "is an input too")
    assert_one_error(cli("predict", good, "--models", tmp_path), "no trained workflow model")


def test_predict_names_an_unreadable_image_and_grounds_the_users_spans_in_the_rest(starter, tmp_path):
    box = picture(tmp_path / "a.png", "scissors=scissors red").boxes["scissors"]
    (tmp_path / "broken.jpg").write_text("Not found")
    step = {"text": "Use the scissors.", "entities": [{"start": 8, "end": 16}]}
    steps = [step | {"images": ["broken.jpg", "a.png"]}, step | {"images": ["broken.jpg"]}]
    result = cli(
        "predict",
        write_lines(tmp_path / "in.jsonl", {"id": "a", "steps": steps}),
        "--keep-spans",
        cwd=starter,
    )
    assert_one_error(result, "in.jsonl: a, steps[0]", "broken.jpg: not an image")
    first, second = json.loads(result.stdout)["steps"]
    assert [Path(image).name for image in first["images"]] == ["broken.jpg", "a.png"]
    assert first["entities"][0]["image"] == 1 and iou(first["entities"][0]["boxes"][0], box) > 0.5
    assert second["entities"] == [{"start": 8, "end": 16, "text": "scissors"}]
