"""Labelling files as people leave them: padded spans, stray files, and one name in several folders."""

from pathlib import Path

import pytest
from helpers import ROOT, document, mention
from hypothesis import given
from hypothesis import strategies as st
from websites import png

from stepgraph.core.files import write_bytes, write_text
from stepgraph.core.procedure import Step
from stepgraph.labels.tools.studio.results import read_tasks
from stepgraph.labels.tools.studio.tasks import tasks_of
from stepgraph.labels.tools.submissions import agreed_procedures
from stepgraph.project.labelling.importing import Credit, import_labels

BLANKS = st.text(" \t\u00a0\u2009\u200b", max_size=2)


def imported(folder, tool="voc"):
    errors = []
    found = import_labels(folder, tool, None, Credit(), errors.append)
    return {procedure.id: procedure for procedure in found}, list(map(str, errors))


def spans(procedure):
    return [[entity.text for entity in step.entities] for step in procedure.steps]


def label(folder, food, text, photo=None, xml=None):
    write_text(folder / f"{text}.txt", f"Chop the {food}.\n")
    write_text(folder / f"{text}.ann", f"T1\tFood 9 {9 + len(food)}\t{food}\n")
    if photo:
        box = "<bndbox><xmin>0</xmin><ymin>0</ymin><xmax>4</xmax><ymax>4</ymax></bndbox>"
        write_bytes(folder / f"{photo}.png", png(len(food)))
        write_text(
            folder / f"{xml or photo}.xml",
            f"<annotation><object><name>{food}</name>{box}</object></annotation>",
        )


@given(before=BLANKS, after=BLANKS, line_end=st.sampled_from(["", "\n"]), is_squeezed=st.booleans())
def test_a_span_loses_the_blanks_at_its_ends(tmp_path_factory, before, after, line_end, is_squeezed):
    first, covered = f"Slice the {before}red  onion{after}", f"{before}red  onion{after}{line_end}"
    quoted = " ".join(covered.split()) if is_squeezed else covered
    folder = tmp_path_factory.mktemp("brat")
    write_text(folder / "a.txt", f"{first}\nFry it.\n")
    write_text(folder / "a.ann", f"T1\tFood 10 {10 + len(covered)}\t{quoted}\n")
    found, errors = imported(folder, "brat")
    assert (spans(found["a"]), errors) == ([["red  onion"], []], [])

    steps = Step(text=first, entities=[mention(first, "Slice")]), Step(text="Fry it.", entities=[])
    task = tasks_of(document(*steps), [], ROOT)["entities"]
    marked = {"start": 13, "end": 13 + len(covered), "text": quoted.replace("\n", "\\n")}
    task["annotations"][0]["result"][0]["value"] |= marked
    (found,) = agreed_procedures(read_tasks([task], "export", pytest.fail), pytest.fail)
    assert spans(found) == [["red  onion"], []]


@pytest.mark.parametrize(
    ("span", "expected", "cause"),
    [
        ("10 17\t\nOnions", [[], ["Onions"]], None),
        ("10 10;11 17\t Onions", [[], ["Onions"]], None),
        ("7 10;11 11\toil ", [["oil"], []], None),
        ("7 10;11 17\toil Onions", [[], []], "does not fit"),
        ("0 4;7 10\tHeat oil", [[], []], "not one unbroken span"),
        ("4 5\t ", [[], []], "does not fit"),
    ],
)
def test_a_brat_span_may_take_in_a_line_break_and_no_other_step(tmp_path, span, expected, cause):
    write_text(tmp_path / "a.txt", "Heat a oil\nOnions go in.\n")
    write_text(tmp_path / "a.ann", f"T1\tFood {span}\n")
    found, errors = imported(tmp_path, "brat")
    assert spans(found["a"]) == expected
    assert [cause in error for error in errors] == [True] * bool(cause)


@pytest.mark.parametrize("tool", ["brat", "voc"])
def test_stray_texts_are_no_documents(tmp_path, tool, capsys):
    label(tmp_path, "leek", "soup", "soup-1")
    label(tmp_path, "cake", "baking/classes")
    strays = {
        "classes.txt": "leek\n",
        "classes.ann": "",
        "data/predefined_classes.txt": "dog\nchicken breast with rice\n",
        "__MACOSX/soup.txt": "Chop.",
        ".git/a.txt": "Chop.",
        "README.txt": "These were labelled in May.",
        "soup-1.txt": "0 0.25 0.25 0.5 0.5\n",
        "ImageSets/train.txt": "soup-1\n",
    }
    for name, text in (strays | {"later.txt": "Boil the water.\n"}).items():
        write_text(tmp_path / name, text)
    found, errors = imported(tmp_path, tool)
    assert (sorted(found), errors) == (["baking/classes", "later", "soup"], [])
    assert not found["later"].is_labelled
    warned = [Path(line.split(": ")[1]).name for line in capsys.readouterr().err.splitlines()]
    assert warned == ["train.txt", "README.txt", "soup-1.txt"]


@pytest.mark.parametrize(
    "layout",
    [
        ("{}/a", "{}/a-1", "{}/a-1"),
        ("{}/a", "{}/images/a-1", "{}/boxes/a-1"),
        ("{}/text/a", "{}/images/a-1", "{}/images/a-1"),
        ("texts/{}/a", "images/{}/a-1", "boxes/{}/a-1"),
    ],
)
def test_equal_names_stay_with_their_own_folders(tmp_path, layout):
    folders = {"leek": "soup", "onion": "soup/french", "carrot": "stew", "pea": "."}
    for food, folder in folders.items():
        label(tmp_path, food, *(name.format(folder) for name in layout))
    found, errors = imported(tmp_path)
    steps = [procedure.steps[0] for procedure in found.values()]
    assert errors == []
    assert {step.entities[0].text: (step.images, step.entities[0].boxes) for step in steps} == {
        food: ([str(tmp_path / f"{layout[1].format(folder)}.png")], [(0, 0, 0.5, 0.5)])
        for food, folder in folders.items()
    }


def test_a_photo_is_never_given_to_a_namesake(tmp_path):
    label(tmp_path, "leek", "soup/a", "soup/a-1")
    write_bytes(tmp_path / "stew/a-1.png", png())
    found, errors = imported(tmp_path)
    assert found["soup/a"].all_images == [str(tmp_path / "soup/a-1.png")]
    assert errors == [
        f"{tmp_path}/stew/a-1.png: name it NAME-STEP, after a .txt file and one of its steps, from 1"
    ]

    label(tmp_path, "pea", "pie/a")
    found, (error,) = imported(tmp_path)
    assert found["pie/a"].all_images == [] and "stew/a-1.png: may belong to" in error
