"""`stepgraph export`, read by Hugging Face `datasets`."""

import json
import os
import subprocess
import sys

import pytest
from helpers import assert_one_error, cli, document, mention, picture

from stepgraph.core.procedure import Step
from stepgraph.output.export.terms import OPEN, is_allowed
from stepgraph.storage.tables import write_table

LOAD = """
import datasets, json, sys
names = datasets.get_dataset_config_names(sys.argv[1])
loaded = {name: datasets.load_dataset(sys.argv[1], name) for name in names}
rows = {name: {split: list(rows) for split, rows in splits.items()} for name, splits in loaded.items()}
print(json.dumps(rows, default=lambda image: image.size))
"""


@pytest.mark.parametrize(
    ("licence", "allowed"),
    [
        ("CC BY-SA 3.0", True),
        ("https://creativecommons.org/licenses/by/4.0/", True),
        ("http://creativecommons.org/publicdomain/zero/1.0/", True),
        ("Apache License 2.0", True),
        ("https://creativecommons.org/licenses/by-nc-sa/4.0/", False),
        ("CC-BY-ND-4.0", False),
        ("not MIT", False),
        ("All rights reserved", False),
        (None, False),
    ],
)
def test_only_open_licences_pass(licence, allowed):
    assert is_allowed(licence, OPEN) == allowed and is_allowed(licence, ["any"])


def test_datasets_loads_both_forms_and_closed_content_is_in_neither(tmp_path):
    size = picture(photo := tmp_path / "a.png").image.size

    def how_to(text, terms=None, **fields):
        entities = [mention(text, "apple", boxes=[(0.1, 0.2, 0.3, 0.4)])]
        step = Step(text=text, images=[str(photo)], image_licences=terms, after=[], entities=entities)
        return document(step, title=text, corpus="own", **fields)

    documents = [
        how_to("An apple.", id="open", split="train", licence="CC BY 4.0", labeller="secret name"),
        how_to("An apple.", ["<b>Mine</b> | all"], id="mixed", split="test", licence="MIT"),
        how_to("A secret apple.", id="closed", split="train", url="https://a.example/b"),
    ]
    write_table(documents, tmp_path / "data/starter/assemble/labelled.parquet")
    (tmp_path / "datasets/starter").mkdir(parents=True)
    (tmp_path / "datasets/starter/dataset.yaml").write_text("description: Apples")
    assert cli("export", "--out", "out", cwd=tmp_path).returncode == 0
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    text = subprocess.check_output([sys.executable, "-c", LOAD, tmp_path / "out"], env=offline, text=True)
    card, found = (tmp_path / "out/README.md").read_text(), json.loads(text)
    assert "secret" not in text + card and "<b>" not in card and "1 images are left out" in card
    (whole,), (mixed,), (link,) = found["whole"]["train"], found["whole"]["test"], found["links"]["train"]
    assert whole["steps"][0]["images"] == [list(size)] and mixed["steps"][0]["images"] == []
    assert (
        whole["steps"][0]["entities"][0]["boxes"]
        == link["steps"][0]["entities"][0]["boxes"]
        == [[0.1, 0.2, 0.3, 0.4]]
    )
    assert link["url"] == "https://a.example/b"

    assert_one_error(cli("export", "--out", "out", cwd=tmp_path), "is there already")
    cli("export", "--out", "links", "--links-only", cwd=tmp_path)
    assert sorted(path.name for path in (tmp_path / "links").iterdir()) == ["README.md", "links"]
