"""Imported labels through real DVC."""

import pytest
from helpers import cli
from projects import edit_yaml, repro
from refreshes import labelling_project

from stepgraph.storage.jsonl import read_jsonl, write_jsonl
from stepgraph.storage.tables import read_table

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path, site, server):
    folder = labelling_project(tmp_path, site)
    repro(folder, "datasets/web/dvc.yaml")
    assert cli("labels", "next", "--out", "next.jsonl", cwd=folder).returncode == 0
    return folder


def trained(project):
    return [stage for stage in repro(project, "datasets/web/dvc.yaml") if stage.startswith("train")]


def page(project):
    return next(p for p in read_table(project / "data/web/assemble/labelled.parquet") if p.corpus == "blog")


def through(project, procedures, tool, *options):
    write_jsonl(procedures, project / "work.jsonl")
    assert cli("labels", "export", "work.jsonl", "--format", tool, "--out", tool, cwd=project).returncode == 0
    command = ["labels", "import", "--format", tool, tool, "--into", "web", *options]
    for _ in range(2):
        assert cli(*command, cwd=project).returncode == 0


def test_new_labels_retrain_only_their_task_and_survive_a_new_crawl(project):
    (chosen,) = read_jsonl(project / "next.jsonl")
    through(project, [chosen], "voc", "--checked")
    assert len((project / "datasets/web/labels.jsonl").read_text().splitlines()) == 1
    assert trained(project) == ["train_grounding@ranker"] and page(project).has_box_labels

    (chosen,) = (procedure.without_labels() for procedure in read_jsonl(project / "next.jsonl"))
    for step, after in zip(chosen.steps, [[], [], [0, 1]], strict=True):
        step.after = after
    through(project, [chosen], "label-studio")
    edit_yaml(project / "params.yaml", "crawl.snapshot", "2027-06-01")
    assert trained(project) == ["train_workflow@chain"]
    assert page(project).steps[2].after == [0, 1] and page(project).has_box_labels
