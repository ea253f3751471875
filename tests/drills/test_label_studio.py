"""The labelling loop through a real Label Studio, in a real browser. Only the first test trains a model."""

import json
import socket
import subprocess

import pytest
from helpers import ROOT, cli
from labeller import Labeller
from labelling_data import APPLE, EGG, PAN, TEXTS, data_set, predicted
from projects import BIN, repro
from refreshes import labelling_project

from stepgraph.labels.store import read_store
from stepgraph.labels.tools.studio.client import Studio
from stepgraph.storage.tables import read_table

BOX = (0.2, 0.25, 0.6, 0.75)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("studio")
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


@pytest.fixture(scope="module")
def owner(home, browser):
    return Labeller(browser, Studio(home, "web").login)


def loaded(folder, home, name, procedures, *options):
    data_set(folder, name, procedures)
    result = cli("labels", "load", "--home", home, "--dataset", name, *options, cwd=folder)
    assert result.returncode == 0, result.stderr
    return Studio(home, name)


def imported(folder, home, name, *options):
    result = cli("labels", "import", "--format", "label-studio", home, "--into", name, *options, cwd=folder)
    return [step for line in result.stdout.splitlines() for step in json.loads(line)["steps"]], result.stderr


def boxes(steps):
    return {entity["text"]: entity.get("boxes") for step in steps for entity in step["entities"]}


def test_a_price_in_a_choice_is_shown_and_every_photo_needs_an_answer(tmp_path, home, owner):
    studio = loaded(tmp_path, home, "prices", [predicted(tmp_path, split="test")])
    owner.open_next_task(studio.projects["images"])
    owner.tab.screenshot(path=tmp_path / "images.png")
    assert all(text in owner.tab.locator(".lsf-choices").inner_text() for text in TEXTS)
    owner.tab.locator(".lsf-choices").get_by_text(TEXTS[0]).click()
    owner.tab.get_by_role("button", name="Submit").first.click()
    owner.tab.get_by_text("Tick the steps that this photo shows").wait_for()
    owner.tab.get_by_role("button", name="OK").click()
    owner.settle()
    owner.tab.locator(".lsf-choices").get_by_text("No step").click()
    owner.submit(stars=5)
    steps, _ = imported(tmp_path, home, "prices")
    assert [len(step["images"]) for step in steps] == [1, 0, 0, 0]


def test_work_that_was_not_done_is_no_label(tmp_path, home, owner):
    studio = loaded(tmp_path, home, "slips", [predicted(tmp_path)])
    owner.open_next_task(studio.projects["images"])
    owner.submit(stars=4)
    owner.open_next_task(studio.projects["boxes"])
    owner.click_span("egg")
    owner.press("Backspace")
    owner.mark("egg")
    owner.tab.screenshot(path=tmp_path / "boxes.png")
    owner.submit(stars=4)
    owner.open_next_task(studio.projects["dependencies"])
    owner.click_span("2")
    owner.press("2")
    owner.submit(stars=4)
    steps, said = imported(tmp_path, home, "slips")
    assert boxes(steps) == {"egg": None, "pan": [list(PAN)], "apple": [list(APPLE)]} and "no relation" in said
    assert [(s["is_step"], s["after"]) for s in steps] == [(True, []), (False, []), (True, [0]), (True, [2])]
    assert [len(step["images"]) for step in steps] == [1, 0, 1, 0]


def test_a_blank_task_says_nothing_until_something_is_marked(tmp_path, home, owner):
    studio = loaded(tmp_path, home, "blank", [predicted(tmp_path, split="test")])
    owner.open_next_task(studio.projects["dependencies"])
    owner.submit(stars=4)
    owner.open_next_task(studio.projects["boxes"])
    owner.tab.get_by_text("No entities").click()
    owner.submit(stars=4)
    steps, said = imported(tmp_path, home, "blank")
    assert [(step.get("after"), step["entities"]) for step in steps] == [(None, [])] * 4
    assert "no line marked" in said


def test_a_labeller_is_shown_the_instructions(tmp_path, home, owner):
    studio = loaded(tmp_path, home, "guided", [predicted(tmp_path)])
    assert "Which earlier steps" in owner.open_next_task(studio.projects["dependencies"])


def test_a_second_labeller_works_blind_and_each_has_one_vote(tmp_path, home, owner, browser):
    studio = loaded(tmp_path, home, "pair", [predicted(tmp_path)], "--twice", 1)
    project, store = studio.projects["boxes"], tmp_path / "datasets/pair/labels.jsonl"
    owner.open_next_task(project)
    owner.mark("Serve")
    owner.submit(stars=4)
    second = Labeller(browser, studio.login, "second@example.com", studio.ask("GET", "invite")["invite_url"])
    second.open_from_table(project, studio.tasks("boxes")[0]["id"])
    second.tab.screenshot(path=tmp_path / "table.png")
    assert second.tab.locator(".htx-highlight").all_inner_texts() == ["egg", "pan", "apple"]
    second.open_next_task(project)
    assert second.tab.locator(".htx-highlight").all_inner_texts() == ["egg", "pan", "apple"]
    second.submit(stars=5)

    assert boxes(imported(tmp_path, home, "pair")[0])["egg"] == [list(EGG)]
    assert "0 of 2 submissions are new" in imported(tmp_path, home, "pair", "--labeller", "team")[1]
    assert len(*read_store(store).values()) == 2
    (task,) = studio.tasks("boxes")
    assert len(studio.ask("GET", f"tasks/{task['id']}/")["annotations"]) == 2  # It is done now.
    (first,) = (work["id"] for work in task["annotations"] if work["completed_by"] == 1)
    assert studio.session.delete(f"{studio.login.url}/api/annotations/{first}/").ok
    assert "withdrew 1 of" in imported(tmp_path, home, "pair")[1]
    assert [vote.labeller for stored in read_store(store).values() for vote in stored] == ["team/user-2"]


def test_only_the_chosen_share_waits_for_a_second_labeller(tmp_path, home):
    documents = [predicted(tmp_path, f"page-{number}") for number in range(8)]
    studio = loaded(tmp_path, home, "share", documents, "--count", 4, "--twice", 0.25)
    cli("labels", "load", "--home", home, "--dataset", "share", "--twice", 0.5, cwd=tmp_path)
    wanted = [studio.ask("GET", f"tasks/{task['id']}/")["overlap"] for task in studio.tasks("boxes")]
    assert sorted(wanted) == [1] * 5 + [2] * 3
    assert studio.ask("GET", f"projects/{studio.projects['boxes']}/")["maximum_annotations"] == 2


def test_projects_past_the_first_hundred_are_seen(tmp_path, home):
    studio = loaded(tmp_path, home, "early", [predicted(tmp_path)])
    for number in range(101):
        studio.ask("POST", "projects/", {"title": f"other {number}"})
    assert Studio(home, "early").projects == studio.projects
    data_set(tmp_path, "wrong", [])
    assert "has no projects for `wrong`" in imported(tmp_path, home, "wrong")[1]
