"""From a crawl to the training table, through a real Label Studio in a real browser."""

import json
import socket
import subprocess

import pytest
from helpers import ROOT, cli
from labeller import Labeller
from projects import BIN, repro
from refreshes import labelling_project

from stepgraph.labelling.studio.client import Studio
from stepgraph.storage.tables import read_table

BOX = (0.2, 0.25, 0.6, 0.75)


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "studio").mkdir()
    if (installed := ROOT / ".label-studio/venv").is_dir():
        (home / "venv").symlink_to(installed)
    with socket.create_server(("127.0.0.1", 0)) as free:
        command = [BIN / "stepgraph", "labels", "serve", "--home", home, f"--port={free.getsockname()[1]}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as serving:
        try:
            assert any("Label Studio is at" in line for line in serving.stderr)
            yield home
        finally:
            serving.terminate()


@pytest.mark.usefixtures("server")
def test_corrections_in_label_studio_reach_the_training_table(tmp_path, site, home, browser):
    project = labelling_project(tmp_path, site)
    repro(project, "datasets/web/dvc.yaml")
    (before,) = read_table(project / "data/web/predict/procedures.parquet")
    assert [step.after for step in before.steps] == [[], [0], [1]]
    assert any(entity.text == "egg" and entity.boxes for entity in before.steps[0].entities)
    assert cli("labels", "load", "--home", home, "--twice", 1, cwd=project).stdout.count("1 new tasks") == 3

    studio = Studio(home, "web")
    labeller = Labeller(browser, studio.login)
    labeller.open_next_task(studio.projects["dependencies"])
    labeller.draw_edge("1", "3")
    labeller.delete_first_edge()
    labeller.tab.screenshot(path=tmp_path / "dependencies.png")
    labeller.submit(stars=4)
    labeller.open_next_task(studio.projects["boxes"])
    labeller.delete_boxes()
    labeller.mark("with some")
    labeller.draw_box("egg", BOX)
    labeller.tab.screenshot(path=tmp_path / "boxes.png")
    labeller.submit(stars=3)

    tasks = [task for name in studio.projects for task in studio.tasks(name)]
    (tmp_path / "export.json").write_text(json.dumps(tasks, ensure_ascii=False, indent=1))
    assert studio.ask("GET", f"tasks/{tasks[0]['id']}/")["overlap"] == 2
    for source, new in [(home, 2), (tmp_path / "export.json", 0)]:
        result = cli("labels", "import", "--format", "label-studio", source, "--into", "web", cwd=project)
        assert result.returncode == 0 and f"{new} of 2 submissions are new" in result.stderr, result.stderr

    assert {"train_workflow@chain", "train_grounding@ranker"} <= set(repro(project, "datasets/web/dvc.yaml"))
    (after,) = read_table(project / "data/web/assemble/labelled.parquet", before.id.__eq__)
    assert [step.after for step in after.steps] == [[], [], [0, 1]] and after.labelled_by == "human"
    found = {entity.text: entity.boxes for entity in after.steps[0].entities if entity.boxes is not None}
    assert found.pop("egg") == [pytest.approx(BOX, abs=0.01)] and "with some" in found
    assert not any(found.values())
