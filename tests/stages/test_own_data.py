"""The `own` and `paper` data sets, with a user's corpus."""

import re
import sys

import pytest
from helpers import cli, document, mention, strip
from projects import BIN, copy_project, edit_yaml, failed_repro, repro, run
from refreshes import users_corpus

from stepgraph.core.files import write_text
from stepgraph.core.procedure import Step
from stepgraph.storage.jsonl import write_jsonl
from stepgraph.storage.tables import read_table

pytestmark = pytest.mark.slow


@pytest.fixture
def project(starter_copy):
    return starter_copy


def test_a_corpus_starts_a_data_set_of_its_own_and_a_bad_one_loses_nothing(project, tmp_path):
    corpus, pipeline = users_corpus(tmp_path), "datasets/own/dvc.yaml"
    assert run(project, sys.executable, "scripts/dataset.py", "own", corpus).returncode == 0
    edit_yaml(project / "datasets/own/dataset.yaml", "public_corpora", [])
    repro(project, f"{pipeline}:corpora")
    assert repro(project, f"{pipeline}:corpora") == ["fingerprint@own"]
    (tmp_path / "mine.png").unlink()
    assert re.search(
        r"my corpus\.jsonl: training, steps\[0\]: .*mine\.png: No such file", failed_repro(project, pipeline)
    )
    corpus.write_text(corpus.read_text() + "{oops\n")
    assert "my corpus.jsonl:4: not one JSON object" in failed_repro(project, pipeline)
    assert run(project, "git", "diff", "--exit-code").returncode == 0


def test_a_folder_of_text_is_a_corpus_that_dvc_watches(tmp_path):
    copy_project(project := tmp_path / "project", ["brew-iced-tea"])
    folder, stage = tmp_path / "my notes", "datasets/own/dvc.yaml:corpora"
    write_text(folder / "soup.md", "1. Chop the leek.\n2. Boil it.")
    (folder / ".obsidian").mkdir()  # It is there from the start, since a vault gives its notes their titles.
    assert run(project, sys.executable, "scripts/dataset.py", "own", folder).returncode == 0
    edit_yaml(project / "datasets/own/dataset.yaml", "public_corpora", [])
    repro(project, stage)
    write_text(folder / ".obsidian/workspace.json", "{}")
    assert repro(project, stage) == ["fingerprint@own"]
    write_text(folder / "drinks/tea.txt", "1. Boil the water.\n2. Pour it.")
    assert repro(project, stage) == ["fingerprint@own", "corpora"]
    table = read_table(project / "data/own/corpora/procedures.parquet")
    assert [procedure.id for procedure in table] == ["drinks/tea.txt", "soup.md"]


@pytest.mark.usefixtures("server")
def test_the_paper_data_set_needs_weights_and_completes_with_seeded_ones(project, tmp_path):
    definition, pipeline = project / "datasets/paper/dataset.yaml", "datasets/paper/dvc.yaml"
    photo = str(strip(tmp_path / "strip.png"))

    def stir(text, split, **fields):
        boxes = [(0.3, 0.2, 0.36, 0.4)] if fields else None
        first = Step(text=text, after=[], entities=[mention(text, "pot", boxes=boxes)], **fields)
        return document(first, Step(text="Wait.", after=[0]), id=split, split=split)

    corpus = [stir("Warm the soup in a pot.", "train", images=[photo]), stir("Fill a pot.", "test")]
    write_jsonl([*corpus, document("Eat.", id="new")], tmp_path / "few.jsonl")
    small = {"starter_splits": [], "public_corpora": [], "grounding_methods.seqgmper.epochs": 1}
    for key, value in (small | {"workflow_methods.m4": {"model": "m4", "epochs": 1}}).items():
        edit_yaml(definition, key, value)
    run(project, sys.executable, "scripts/dataset.py", "paper", tmp_path / "few.jsonl")
    assert "name a folder that holds vinvl_vg_x152c4.pth" in failed_repro(project, pipeline)

    assert run(project, sys.executable, "scripts/dataset.py", "paper", "", "seeded").returncode == 0
    result = run(project, BIN / "dvc", "repro", pipeline)
    assert result.returncode == 0, result.stdout
    trainers = [log for log in result.stdout.split("Running stage") if "stages.train_" in log]
    assert ["come from seeded weights" in log for log in trainers] == [True, True]
    assert "these scores mean nothing" in (project / "reports/paper/report.md").read_text()

    predicted = cli("predict", tmp_path / "few.jsonl", "--models", "models/paper", cwd=project)
    assert len(predicted.stdout.splitlines()) == 3 and "learnt from seeded weights" in predicted.stderr

    edit_yaml(definition, "grounding_methods.ranker", {"model": "ranker"})
    assert "ranker needs regions.encoder to be owlvit, not glip" in failed_repro(project, pipeline)
