"""BRAT, Pascal VOC and Label Studio's JSON, out and in."""

import json

import numpy as np
import pytest
from helpers import ROOT, cli, document, mention, procedures, slow_except
from hypothesis import given
from PIL import Image

from stepgraph.core.files import file_digest
from stepgraph.core.procedure import Origins, Step
from stepgraph.labels.store import read_store
from stepgraph.labels.tools.files import write_files
from stepgraph.labels.tools.studio.results import read_tasks
from stepgraph.labels.tools.studio.tasks import tasks_of
from stepgraph.labels.tools.submissions import agreed_procedures
from stepgraph.project.labelling.importing import Credit, import_labels
from stepgraph.storage.images import open_image
from stepgraph.storage.jsonl import read_jsonl

TEXTS = ["Melt the 🧈 crème in a pan.", "Add 🥚🥚 eggs to the pan.", "Serve."]
V1 = ROOT / "tests/formats/v1"
BOX = (0.1, 0.2, 0.5, 0.6)


@pytest.fixture
def omelette(tmp_path):
    Image.new("RGB", (200, 100), "red").save(photo := tmp_path / "photo.jpg")
    eggs = [mention(TEXTS[1], "eggs", boxes=[BOX]), mention(TEXTS[1], "pan", boxes=[])]
    return document(
        Step(text=TEXTS[0], after=[], is_step=True, entities=[mention(TEXTS[0], "crème")]),
        Step(text=TEXTS[1], after=[0], is_step=True, entities=eggs, images=[str(photo)]),
        Step(text=TEXTS[2], after=[1], is_step=True, entities=[]),
        id="../a/b",
    )


def imported(path, tool):
    errors = []
    return import_labels(path, tool, None, Credit(), errors.append), list(map(str, errors))


def exported(procedure, folder, tool):
    write_files([procedure], folder, tool, {image: image for image in procedure.all_images})
    return folder


def spans(procedure):
    return [[(e.start, e.end, e.text) for e in step.entities] for step in procedure.steps]


def boxes(procedure):
    return [e.boxes or [] for step in procedure.steps for e in step.entities]


@pytest.mark.parametrize("tool", slow_except({"brat"}, ["brat", "voc", "label-studio"]))
def test_home_cooking_survives_a_round_trip(beside_mirror, tmp_path, tool):
    source = beside_mirror("home-cooking/procedures.jsonl")
    warnings = cli("labels", "export", source, "--format", tool, "--out", tmp_path / "out").stderr
    result = cli("labels", "import", "--format", tool, tmp_path / "out", "--out", tmp_path / "back.jsonl")
    assert (result.returncode, result.stderr) == (0, "")
    assert ("hold dependencies" in warnings, "hold boxes (" in warnings) == (
        tool != "label-studio",
        tool == "brat",
    )
    back = {p.id: p for p in read_jsonl(tmp_path / "back.jsonl")}
    for gold in read_jsonl(source):
        found = back.pop(gold.id)
        assert [s.text for s in found.steps] == [s.text for s in gold.steps] and spans(found) == spans(gold)
        if tool != "brat":
            assert list(map(file_digest, found.all_images)) == list(map(file_digest, gold.all_images))
            for ours, theirs in zip(boxes(found), boxes(gold), strict=True):
                assert np.array(ours) == pytest.approx(np.array(theirs), abs=0.002 if tool == "voc" else 1e-9)
            assert [s.has_box_labels for s in found.steps] == [s.has_box_labels for s in gold.steps]
        if tool == "label-studio":
            assert [(s.after, s.is_step) for s in found.steps] == [(s.after, s.is_step) for s in gold.steps]
            assert found.model_dump(exclude={"steps"}) == gold.model_dump(exclude={"steps"})
    assert back == {}


@given(procedures())
def test_label_studio_keeps_apart_not_labelled_and_none(procedure):
    procedure = procedure.with_media(lambda _: None)
    for step in procedure.steps:  # A span of white space cannot be seen or marked.
        step.entities = step.entities and [e for e in step.entities if e.text == e.text.strip()]
    submissions = read_tasks(tasks_of(procedure, [], ROOT).values(), "tasks", pytest.fail)
    found = next(agreed_procedures(submissions, pytest.fail), procedure.without_labels())

    def layers(record):
        return [
            (s.is_step, s.after and sorted(s.after), s.entities and [e.start for e in s.entities])
            for s in record.steps
        ]

    assert layers(found) == layers(procedure)


@pytest.mark.parametrize("counted", ["\n", "\r\n"])
@pytest.mark.parametrize("saved", ["\n", "\r\n"])
@pytest.mark.parametrize(("mark", "unit"), [("", "utf-32-le"), ("\ufeff", "utf-32-le"), ("", "utf-16-le")])
def test_brat_offsets_hold_with_any_line_end_accent_or_emoji(tmp_path, counted, saved, mark, unit):
    text = mark + (counted * 2).join(TEXTS)
    starts = {
        word: len(text[: text.index(word)].encode(unit)) // len("a".encode(unit))
        for word in ("crème", "eggs", "Serve")
    }
    lines = [
        f"T{n}\tFood {start} {start + len(word)}\t{word}" for n, (word, start) in enumerate(starts.items())
    ]
    (tmp_path / "a.txt").write_bytes(text.replace(counted, saved).encode())
    (tmp_path / "a.ann").write_bytes(
        saved.join([*lines, "R1\tIn Arg1:T0 Arg2:T1", "#1\tAnnotatorNotes T1\thm"]).encode()
    )
    (found,), errors = imported(tmp_path, "brat")
    assert spans(found) == [[(11, 16, "crème")], [(7, 11, "eggs")], [(0, 5, "Serve")]] and errors == []


def test_a_span_that_no_longer_fits_is_reported_and_the_rest_is_imported(omelette, tmp_path):
    (text,) = exported(omelette, tmp_path / "out", "brat").glob("*.txt")
    text.write_text(text.read_text().replace("eggs", "tofu"))
    (tmp_path / "out/latin.txt").write_bytes(b"cr\xe8me")
    result = cli("labels", "import", "--format", "brat", tmp_path / "out")
    assert result.returncode == 1 and "../a/b, steps[1]: T2 ('eggs') does not fit" in result.stderr
    assert "latin.txt: not UTF-8" in result.stderr
    assert [[e["text"] for e in s["entities"]] for s in json.loads(result.stdout)["steps"]] == [
        ["crème"],
        ["pan"],
        [],
    ]
    again = cli(
        "labels",
        "export",
        V1 / "procedures.jsonl",
        "--format",
        "brat",
        "--out",
        tmp_path / "out",
    )
    assert "is there already" in again.stderr


def voc(size, *objects):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    items = "".join(
        f"<object><name>{name}</name><bndbox>{corners.format(*box)}</bndbox></object>"
        for name, box in objects
    )
    return "<annotation><size><width>{}</width><height>{}</height></size>{}</annotation>".format(*size, items)


@pytest.mark.parametrize(
    ("orientation", "upright"), [*((n, True) for n in range(1, 9)), *((n, False) for n in range(5, 9))]
)
def test_boxes_are_right_on_a_turned_photo(tmp_path, orientation, upright):
    stored, exif = Image.new("RGB", (200, 100)), Image.Exif()
    stored.paste("white", (20, 10, 80, 40))
    exif[0x0112] = orientation
    stored.save(tmp_path / "tea-1.png", exif=exif)
    shown = open_image(tmp_path / "tea-1.png")
    seen = shown if upright else stored
    (tmp_path / "tea-1.xml").write_text(voc(seen.size, ("Cup", seen.getbbox())))
    (tmp_path / "tea.txt").write_text("Fill a cup.")
    (tmp_path / "tea.ann").write_text("T1\tTool 7 10\tcup")
    (found,), errors = imported(tmp_path, "voc")
    assert boxes(found)[0][0] == pytest.approx(np.divide(shown.getbbox(), shown.size * 2)) and errors == []
    task = tasks_of(found, [], tmp_path)["boxes"]
    with Image.open(tmp_path / task["data"]["photos"][0].partition("=")[2]) as served:
        assert served.size == shown.size and not served.getexif()


def test_a_box_outside_its_image_is_reported_and_is_not_taken_for_none(omelette, tmp_path):
    (xml,) = exported(omelette, tmp_path / "out", "voc").glob("*.xml")
    xml.write_text(
        voc((200, 100), ("T2", (20, 20, 260, 60)), ("pan", (0, 0, 200, 100)), ("cat", (1, 1, 2, 2)))
    )
    (found,), errors = imported(xml.parent, "voc")
    assert [e.boxes for e in found.steps[1].entities] == [None, [(0, 0, 1, 1)]]
    assert (
        "../a/b, steps[1]: the box 'T2' is empty or outside" in errors[0]
        and "'cat' is for no entity" in errors[1]
    )


def through_studio(tasks):
    errors = []
    return list(agreed_procedures(read_tasks(tasks, "export", errors.append), errors.append)), list(
        map(str, errors)
    )


def test_faults_in_label_studio_are_reported_with_their_step_and_the_rest_is_imported(omelette, tmp_path):
    omelette.steps[2].after = []
    tasks = tasks_of(omelette, [], tmp_path)
    graph, boxed = (tasks[name]["annotations"][0]["result"] for name in ("dependencies", "boxes"))
    graph += [
        {"type": "relation", "from_id": "s1", "to_id": "s0"},
        {"type": "relation", "from_id": "s2", "to_id": "s1"},
    ]
    by_id = {region.get("id"): region["value"] for region in boxed if "value" in region}
    by_id["e0-0"]["start"] += 2
    by_id["e1-0-0"]["width"] = 95
    for name in ("e1-0", "e1-1"):  # A browser counts offsets in this way.
        by_id[name] |= {"start": by_id[name]["start"] + 3, "end": by_id[name]["end"] + 3}
    (found,), errors = through_studio(tasks.values())
    assert [error.partition("../a/b, ")[2].removesuffix(", so it is left out") for error in errors] == [
        "steps[0]: the edge from steps[1] closes a cycle",
        "steps[1]: the edge from steps[2] points backward",
        "steps[0]: the span 'crème' does not fit the step's text",
        "steps[1]: a box is empty, turned or outside its image",
    ]
    assert [step.after for step in found.steps] == [[], [0], []]
    assert [(e.text, e.boxes) for e in found.steps[1].entities] == [("eggs", None), ("pan", [])]


def test_what_nobody_submitted_is_no_label_and_held_out_tasks_are_blank(omelette, tmp_path):
    omelette.origins = Origins(**dict.fromkeys(Origins.model_fields, "predicted"))
    tasks = list(tasks_of(omelette, [], tmp_path).values())
    assert all(task.keys() == {"data", "predictions"} for task in tasks)
    for task in tasks:
        task["drafts"] = task["predictions"]
        task["annotations"] = [prediction | {"was_cancelled": True} for prediction in task["predictions"]]
    assert through_studio(tasks) == ([], [])
    omelette.split = "validation"
    assert all(task.keys() == {"data"} for task in tasks_of(omelette, [], tmp_path).values())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,text", "not JSON"),
        ('[{"text": "a"}]', "not JSON-MIN"),
        ('[{"data": {}}]', "task 1: not one that"),
    ],
)
def test_another_export_is_named_for_what_it_is(tmp_path, content, cause):
    (tmp_path / "a.json").write_text(content)
    assert cause in imported(tmp_path / "a.json", "label-studio")[1][0]


def test_an_export_that_the_real_server_wrote(tmp_path, monkeypatch):
    """`make labelling-check` made this export. Its pre-filled task for images was not submitted."""
    monkeypatch.chdir(tmp_path)
    (store := tmp_path / "datasets/web/labels.jsonl").parent.mkdir(parents=True)
    store.with_name("dataset.yaml").touch()
    for _ in range(2):
        (found,) = import_labels(V1 / "label-studio.json", "label-studio", "web", Credit(), pytest.fail)
        ours, theirs = (read_store(path)[found.id] for path in (store, V1 / "imported.jsonl"))
        assert [submission.content for submission in ours] == [submission.content for submission in theirs]
    assert [step.after for step in found.steps] == [[], [], [0, 1]]
    entities = {entity.text: entity.boxes for entity in found.steps[0].entities}
    assert entities["with some"] == [] and entities["egg"] == [
        pytest.approx((0.22, 0.27, 0.59, 0.73), abs=0.01)
    ]
    assert [(submission.confidence, submission.layers) for submission in read_store(store)[found.id]] == [
        (0.8, ["is_step", "after"]),
        (0.6, ["entities", "boxes"]),
    ]
