"""Imports from Label Studio, on exports that the real server wrote. tests/drills runs the server itself.

In `label-studio-slips.json`, the labeller deleted the span "egg" and drew it again, and made the second line
of a predicted chain `Not a step`. `imported-slips.jsonl` is what version 1 stored of it.
"""

import json
import re
import shutil
from html import unescape

import pytest
from helpers import ROOT, assert_one_error, cli
from labelling_data import APPLE, PAN, TEXTS, add_to_store, data_set, predicted

from stepgraph.labels.standoff import detach
from stepgraph.labels.store import ballots, read_store
from stepgraph.labels.tools.studio.client import Studio
from stepgraph.labels.tools.studio.tasks import tasks_of
from stepgraph.labels.votes import vote
from stepgraph.project.labelling.importing import Credit, import_labels
from stepgraph.storage.models import write_stamped

FORMATS = ROOT / "tests/formats"
ID, LATER = "example.org/egg?n=1", "2030-01-01T00:00:00Z"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return data_set(tmp_path, "web", [predicted(tmp_path)])


def slips(project):
    tasks = json.loads((FORMATS / "v1/label-studio-slips.json").read_text())
    return next(task for task in tasks if json.loads(task["data"]["stepgraph"])["project"] == project)


def without_annotations(task):
    return task | {"annotations": [], "total_annotations": 0, "updated_at": LATER}


def imported(store, *tasks, **credit):
    errors = []
    (path := store.with_name("export.json")).write_text(json.dumps(tasks))
    return import_labels(path, "label-studio", "web", Credit(**credit), errors.append), list(map(str, errors))


def voters(store, layer="after"):
    return [ballot.labeller for ballot in ballots(read_store(store)[ID], layer)]


def stand_in(site, home, tasks, others=0):
    """A folder whose server has one project of ours, and lists 100 projects at a time."""
    write_stamped({"password": "", "token": home.name, "port": site.server_port}, home / "login.json")
    projects = [{"id": 9 + n, "title": str(n)} for n in range(others)]
    projects.append({"id": 1, "title": "web: dependencies"})
    for page, start in enumerate(range(0, len(projects), 100), 1):
        listed = {"results": projects[start : start + 100], "next": start + 100 < len(projects) or None}
        site.replies[f"/api/projects?page={page}&page_size=100"] = json.dumps(listed)
    site.replies["/api/projects?page_size=1000"] = site.replies["/api/projects?page=1&page_size=100"]
    site.replies["/api/projects/1/export?exportType=JSON&download_all_tasks=true"] = json.dumps(tasks)
    return home


def test_a_box_that_is_joined_to_nothing_leaves_its_steps_other_entities_unlabelled(store):
    (found,), errors = imported(store, slips("boxes"))
    boxes = {e.text: e.boxes for step in found.steps for e in step.entities}
    assert boxes == {"egg": None, "pan": [PAN], "apple": [APPLE]} and "no relation" in str(*errors)


def test_the_steps_around_a_line_that_is_not_a_step_link_past_it(store):
    (found,), errors = imported(store, slips("dependencies"))
    assert [step.after for step in found.steps] == [[], [], [0], [2]] and errors == []


@pytest.mark.parametrize("project", ["dependencies", "boxes", "images"])
def test_an_empty_annotation_is_no_label(store, project):
    (annotation,) = (task := slips(project))["annotations"]
    annotation["result"] = [region for region in annotation["result"] if region["type"] == "rating"]
    if project == "images":  # In version 1, stars alone said that no photo shows a step.
        annotation["result"] = []
    found, errors = imported(store, task)
    assert found == [] and not store.exists() and "is left out" in str(*errors)


def test_a_photo_that_was_passed_over_is_not_taken_to_show_no_step(store, tmp_path):
    task = tasks_of(predicted(tmp_path), [], tmp_path)["images"]
    first, second = task["predictions"][0]["result"]
    assert imported(store, task | {"annotations": [{"result": [first]}]})[0] == []
    second["value"]["choices"] = ["No step"]
    (found,), _ = imported(store, task | {"annotations": [{"result": [first, second]}]})
    assert [len(step.images) for step in found.steps] == [1, 0, 0, 0]


def test_no_choice_holds_what_label_studio_takes_for_a_variable(tmp_path):
    task = tasks_of(predicted(tmp_path), [], tmp_path)["images"]
    choices = task["data"]["steps"]
    assert not any(re.search(r"\$[\w\[\].{}]", choice["value"]) for choice in choices)
    assert [unescape(choice["html"])[3:] for choice in choices] == TEXTS and "<" not in choices[1]["html"]
    assert task["predictions"][0]["result"][0]["value"]["choices"] == [choices[0]["value"]]


@pytest.mark.parametrize("names", [(None, "ann", None), ("ann", None), ("bob", "ann")])
def test_an_annotation_is_one_vote_under_any_name(store, names):
    for name in names:
        imported(store, slips("dependencies"), labeller=name)
    assert voters(store) == ["ann/user-1"]


def test_a_second_import_does_not_turn_a_models_labels_into_peoples(store):
    imported(store, slips("dependencies"), labelled_by="model")
    imported(store, slips("dependencies"))
    assert vote(read_store(store)[ID]).labels.labelled_by == "model"


def test_the_first_users_of_two_servers_are_two_people(store, tmp_path, site, elsewhere):
    ours, theirs = slips("dependencies"), slips("dependencies") | {"created_at": "2026-12-01T00:00:00Z"}
    homes = stand_in(site, tmp_path / "a", [ours]), stand_in(elsewhere, tmp_path / "b", [theirs])
    for home in homes * 2:
        import_labels(home, "label-studio", "web", Credit(), pytest.fail)
    imported(store, ours, theirs)
    assert len(voters(store)) == len(store.read_text().splitlines()) == 2
    store.unlink()
    for _ in range(2):
        imported(store, ours, theirs)
    assert len(voters(store)) == len(store.read_text().splitlines()) == 2


def test_a_deleted_annotation_is_withdrawn_and_an_old_export_does_not_bring_it_back(store):
    imported(store, task := slips("dependencies"), slips("images"))
    before = store.read_text()
    imported(store, task | {"annotations": []})  # The task was cut down by hand, so its count is still 1.
    imported(store, without_annotations(task) | {"updated_at": task["created_at"]})
    assert store.read_text() == before
    imported(store, without_annotations(task))
    imported(store, task)
    assert (voters(store), voters(store, "images")) == ([], ["user-1"])
    assert store.read_text().startswith(before)
    again = [task["annotations"][0] | {"updated_at": "2031-01-01T00:00:00Z"}]
    imported(store, task | {"annotations": again})
    assert voters(store) == ["user-1"]


@pytest.mark.parametrize("since", ["unchanged", "edited", "deleted"])
def test_importing_again_mends_what_version_1_stored(store, tmp_path, site, since):
    shutil.copy(FORMATS / "v1/imported-slips.jsonl", store)
    assert [step.after for step in vote(read_store(store)[ID]).labels.steps] == [[], [0], [1], [2]]
    task = without_annotations(slips("dependencies")) if since == "deleted" else slips("dependencies")
    if since == "edited":
        task["annotations"][0]["updated_at"] = LATER
    import_labels(stand_in(site, tmp_path / "a", [task]), "label-studio", "web", Credit(), pytest.fail)
    found = [
        [step.after for step in submission.steps]
        for submission in read_store(store)[ID]
        if "after" in submission.layers
    ]
    assert found == ([] if since == "deleted" else [[[], [], [0], [2]]])
    assert voters(store, "boxes") == ["user-1"]


def test_what_version_1_stored_twice_counts_once(store):
    lines = (FORMATS / "v1/imported-slips.jsonl").read_text()
    store.write_text(lines + lines.replace('"user-1"', '"ann/user-1"'))
    assert voters(store) == ["ann/user-1"]


def test_a_store_of_version_2_opens():
    """The real server's two labellers were given a name, and then the first one's annotation was deleted."""
    assert voters(FORMATS / "v2/imported.jsonl", "boxes") == ["team/user-2"]


def test_projects_past_the_first_hundred_are_seen(tmp_path, site):
    assert Studio(stand_in(site, tmp_path, [], others=200), "web").projects == {"dependencies": 1}


def test_an_import_into_the_wrong_data_set_names_the_right_one(tmp_path, site):
    data_set(tmp_path, "own", [])
    home = stand_in(site, tmp_path / "a", [slips("dependencies")])
    result = cli("labels", "import", home, "--format", "label-studio", "--into", "own", cwd=tmp_path)
    assert_one_error(result, "no projects for `own`", "`web`")


def test_new_projects_have_instructions_and_room_for_a_second_labeller(tmp_path, site):
    class Recorder(Studio):
        def ask(self, method, path, body=None, **query):
            if method == "POST" and path == "projects/":
                projects.append(body | {"id": len(projects), "maximum_annotations": 1})
                return projects[-1]
            if method == "PATCH" and path.startswith("projects"):
                projects[int(path.split("/")[1])].update(body)
            return [] if path.endswith("export") else {"results": [], "task_ids": [1]}

    projects = []
    list(Recorder(stand_in(site, tmp_path / "a", []), "web").load([(predicted(tmp_path), [], 2)]))
    assert [project["maximum_annotations"] for project in projects] == [2, 2, 2]
    for project, question in zip(projects, ["Where is each", "Which steps", "Which earlier"], strict=True):
        assert project["show_instruction"] and question in project["expert_instruction"]


def test_others_answers_are_hidden_until_a_task_has_all_its_labellers():
    from stepgraph.labels.tools.studio.plugin.blind_middleware import hide_other_answers

    answers = [{"completed_by": {"id": 1}}, {"completed_by": 2}]
    for done, seen in [(False, answers[1:]), (True, answers)]:
        hide_other_answers(task := {"overlap": 3, "is_labeled": done, "annotations": answers}, user=2)
        assert task["annotations"] == seen


def test_disputes_are_in_the_documents_words(store, tmp_path):
    first, second = predicted(tmp_path), predicted(tmp_path)
    second.steps[3].after, second.steps[2].entities[0].boxes = [1], []
    add_to_store(
        store,
        [
            detach(procedure).model_copy(update={"labeller": n})
            for n, procedure in [("a", first), ("b", second)]
        ],
    )
    edge, *_, box = map(json.loads, cli("labels", "disputes").stdout.splitlines())
    assert (edge["text"], edge["earlier"]) == (TEXTS[3], TEXTS[2])
    assert (box["text"], box["span"]) == (TEXTS[2], "apple") and box["image"].endswith("green.jpg")
