"""The manual's example of each extension, as one new file in a copy of the library."""

import json
import os
import re
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from helpers import ROOT, picture, write_lines

from stepgraph.core.files import digest

EXAMPLES = dict(re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", (ROOT / "docs/development.md").read_text()))
TEA = "Boil the water.\nPour it on the tea.\n"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "src", folder / "src")
    for path, code in EXAMPLES.items():
        (folder / path).write_text(code.replace("SHA-256", digest(TEA)))
    return folder / "src"


@pytest.fixture
def python(library, tmp_path):
    def run(code, *arguments):
        variables = os.environ | {"PYTHONPATH": str(library), "STEPGRAPH_MIRROR": str(tmp_path)}
        command = [sys.executable, "-c", code, *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


COMMAND = "from stepgraph.cli import main; main()"
TRAIN = """
from pathlib import Path
from stepgraph.core.methods import Method
from stepgraph.storage.jsonl import read_jsonl
from stepgraph.storage.models import write_model
from stepgraph.tasks.workflow.task import WORKFLOW
from stepgraph.training.model import load_model

data = WORKFLOW.training_data(read_jsonl(Path("in.jsonl")))
model, _ = WORKFLOW.methods["stride"].train(data, {}, WORKFLOW.settings_of(Method(model="stride"), {}, ""))
write_model(model.save(), Path("model"))
print([step.after for step in load_model(WORKFLOW.methods, Path("model")).predict(data.train[0], {}).steps])
"""


def test_the_method_is_trained_saved_and_loaded(python, tmp_path):
    after = [[], [], [0], [1]]
    steps = [{"text": "Stir.", "after": needs} for needs in after]
    write_lines(tmp_path / "in.jsonl", {"id": "a", "split": "train", "steps": steps})
    assert json.loads(python(TRAIN)) == after


def test_the_back_end_proposes_and_describes(python, tmp_path):
    picture(tmp_path / "a.png")
    write_lines(tmp_path / "in.jsonl", {"id": "a", "steps": [{"text": "Stir.", "images": ["a.png"]}]})
    python(COMMAND, "features", "in.jsonl", "--out", "a.parquet", "--proposer", "grid", "--encoder", "grid")
    (row,) = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert row["boxes"] == [[0, 0, 0.5, 0.5], [0.5, 0, 1, 0.5], [0, 0.5, 0.5, 1], [0.5, 0.5, 1, 1]]
    assert [len(colour) for colour in row["features"]] == [3] * 4 and row["features"][0] != row["features"][3]


def test_the_corpus_is_read_by_its_name(python, tmp_path):
    (folder := tmp_path / "OWNER/REPOSITORY/COMMIT").mkdir(parents=True)
    (folder / "tea.txt").write_text(TEA)
    code = (
        "from stepgraph.curate.corpora.public import *; print(read_corpus('tea-notes')[0].model_dump_json())"
    )
    record = json.loads(python(code))
    assert record["corpus"] == "tea-notes" and [step["after"] for step in record["steps"]] == [[], [0]]


def test_the_site_reads_its_pages(python, tmp_path):
    (tmp_path / "a.html").write_text(
        "<h1>Boat</h1><ol class='steps'><li>Fold it.</li><li>Float it.</li></ol>"
    )
    record = json.loads(python(COMMAND, "parse", "a.html", "--url", "https://craftbook.example/boat"))
    assert record["site"] == "craftbook" and [s["text"] for s in record["steps"]] == ["Fold it.", "Float it."]
