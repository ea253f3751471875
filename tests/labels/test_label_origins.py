"""BRAT and VOC files come back as what they are: someone's work, or what was exported."""

import re
import shutil
from urllib.parse import unquote

import pytest
from helpers import ROOT, cli, document
from hypothesis import example, given
from hypothesis import strategies as st
from labelling_data import APPLE, EGG, PAN, data_set, predicted
from photos import SECRET, photo
from PIL import ExifTags, Image

from stepgraph.curate.assemble import join_labels
from stepgraph.labels.store import read_store
from stepgraph.labels.tools.brat import name_of
from stepgraph.labels.tools.files import write_files
from stepgraph.labels.votes import agreed_labels
from stepgraph.project.labelling.importing import Credit, import_labels
from stepgraph.storage.images import open_image

FORMATS = ROOT / "tests/formats"


@pytest.fixture
def egg(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return predicted(tmp_path)


@pytest.fixture
def store(tmp_path, egg):
    return data_set(tmp_path, "web", [egg])


def exported(procedure, folder, tool="voc"):
    write_files([procedure], folder / "out", tool, {image: image for image in procedure.all_images})
    return folder / "out"


def edit(folder, pattern, old, new):
    (path,) = folder.glob(pattern)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def verify(folder, step):
    edit(folder, f"*-{step}.xml", "<annotation>", '<annotation verified="yes">')


def boxes(procedure):
    return {e.text: e.boxes for step in procedure.steps for e in step.entities or []}


def gold(folder, tool="voc", into=None, report=pytest.fail, **credit):
    (found,) = import_labels(folder, tool, into, Credit(**credit), report)
    return found.without_predictions()


@pytest.mark.parametrize("tool", ["brat", "voc"])
def test_untouched_predictions_stay_predicted(egg, store, tmp_path, tool, capsys):
    (found,) = import_labels(exported(egg, tmp_path, tool), tool, "web", Credit("ann"), pytest.fail)
    assert not store.exists() and not found.without_predictions().is_labelled
    assert boxes(found) == (boxes(egg) if tool == "voc" else dict.fromkeys(boxes(egg)))
    assert found.labelled_by is None and "--checked" in capsys.readouterr().err


def test_the_user_can_say_that_everything_was_checked(egg, store, tmp_path):
    result = cli("labels", "import", exported(egg, tmp_path), "--format", "voc", "--into", "web", "--checked")
    (labels,) = read_store(store)[egg.id]
    assert (result.returncode, labels.labelled_by, labels.layers) == (0, "human", ["entities", "boxes"])


@pytest.mark.parametrize("tool", ["brat", "voc"])
def test_a_blank_document_that_nobody_opened_is_not_labelled_as_having_no_entities(egg, tmp_path, tool):
    assert not gold(exported(egg.without_labels(), tmp_path, tool), tool).is_labelled


def test_only_the_photos_that_were_verified_or_changed_count(egg, tmp_path):
    verify(folder := exported(egg, tmp_path), 3)
    found = gold(folder)
    assert boxes(found) == {"apple": [APPLE]} and found.labelled_by == "human"
    assert [step.entities is None for step in found.steps] == [True, True, False, True]
    edit(folder, "*-1.xml", "<xmax>160<", "<xmax>200<")
    assert boxes(gold(folder)) == {"egg": [(0.1, 0.2, 0.5, 0.6)], "pan": [PAN], "apple": [APPLE]}


def test_saving_again_is_no_change(egg, tmp_path):
    egg.steps[0].entities[0].boxes = [(0, 0.2, 0.4, 0.6)]
    edit(folder := exported(egg, tmp_path), "*-1.xml", "<xmin>0<", "<xmin>1<")  # LabelImg makes this change.
    edit(folder, "*-1.xml", "  ", "\t")
    (notes,) = folder.glob("*.ann")
    notes.write_text("\r\n".join(reversed(notes.read_text().splitlines())))
    assert not gold(folder).is_labelled


@pytest.mark.parametrize("origin", ["predicted", "human"])
def test_work_on_the_spans_says_nothing_of_the_boxes(egg, tmp_path, origin):
    egg.origins.entities = egg.origins.boxes = origin
    edit(folder := exported(egg, tmp_path), "*.ann", "T1\t", "T9\tEntity 0 5\tCrack\nT1\t")
    found = gold(folder)
    kept = boxes(egg) if origin == "human" else dict.fromkeys(boxes(egg))
    assert boxes(found) == {"Crack": None} | kept and found.labelled_by == "human"


def test_untouched_labels_keep_their_credit(egg, store, tmp_path):
    egg.origins, egg.labelled_by, egg.labeller = None, "model", "a-model"
    found = gold(folder := exported(egg, tmp_path), into="web", labeller="ann")
    assert (found.labelled_by, found.labeller, boxes(found)) == ("model", "a-model", boxes(egg))
    assert gold(folder, into="web", labeller="ann", checked=True).labelled_by == "human"


def test_label_studio_tasks_that_nobody_opened_do_not_vouch_for_a_photos_step(egg, store, tmp_path):
    egg.origins.after = "human"
    import_labels(exported(egg, tmp_path, "label-studio"), "label-studio", "web", Credit(), pytest.fail)
    assert [submission.layers for submission in read_store(store)[egg.id]] == [["after"]]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_box_does_not_follow_its_id_to_another_span(tmp_path, version):
    folder, errors = shutil.copytree(FORMATS / version / "voc", tmp_path / "out"), []
    verify(folder, 1)
    assert boxes(found := gold(folder)) == {"egg": [EGG], "pan": [PAN]} and found.id == "example.org/egg?n=1"
    edit(folder, "*.ann", "T1\tEntity 9 12\tegg", "T1\tEntity 0 5\tCrack")
    assert boxes(gold(folder, report=errors.append)) == {"Crack": None, "pan": [PAN]}
    assert "'T1 egg' is for no entity" in str(*errors)
    edit(folder, "*.ann", "T2\t", "T3\tEntity 9 12\tegg\nT2\t")
    assert boxes(gold(folder)) == {"Crack": [], "egg": [EGG], "pan": [PAN]}


def test_a_box_stays_with_a_span_that_was_made_longer(egg, tmp_path):
    verify(folder := exported(egg, tmp_path), 1)
    edit(folder, "*.ann", "T1\tEntity 9 12\tegg", "T7\tEntity 6 12\tan egg")
    assert boxes(gold(folder))["an egg"] == [EGG]


@given(st.text(min_size=1))
@example("example.org/a b?c#d")
@example("hidden_gem")
@example("notes.ann")
def test_brat_can_open_every_name(id_):
    """Its client decodes the name from the address, and its server hides or misreads some."""
    name = name_of(id_)
    assert unquote(name) == name and re.fullmatch(r"[\w~][\w.~-]{0,200}", name, re.ASCII)
    assert not name.startswith("hidden_") and not name.endswith(".ann")


@pytest.mark.parametrize("id_", ["bread", "two-step", "x/" * 300, "../é%2F"], ids=lambda id_: id_[:8])
def test_every_id_comes_back(egg, tmp_path, id_):
    egg.id = id_
    verify(folder := exported(egg, tmp_path), 3)
    assert (found := gold(folder)).id == id_ and boxes(found) == {"apple": [APPLE]}


def test_files_that_have_lost_their_record_are_not_taken_for_work(tmp_path):
    folder, errors = exported(document("Stir.", id="a/b"), tmp_path, "brat"), []
    next(folder.glob("*.json")).unlink()
    assert import_labels(folder, "brat", None, Credit(), errors.append) == [] and "beside it" in str(*errors)


def test_the_record_holds_none_of_the_text(egg, tmp_path):
    (record,) = exported(egg, tmp_path).glob("*.json")
    assert not re.search('Crack|pan"|apple|breakfast', record.read_text().replace('"spans"', ""))


@pytest.mark.parametrize("tool", ["voc", "label-studio"])
def test_photos_go_out_without_metadata_and_their_labels_find_the_originals(egg, store, tmp_path, tool):
    (tmp_path / "orange.jpg").write_bytes(photo("jpeg", orientation=6))
    egg.origins = None
    folder = exported(egg, tmp_path, tool)
    copies = list(folder.rglob("*.jpg"))
    assert sorted(open_image(copy).size for copy in copies) == [(32, 48), (400, 300)]
    for copy in copies:
        assert SECRET.encode() not in copy.read_bytes()
        assert not {ExifTags.IFD.GPSInfo, ExifTags.Base.Make} & set(Image.open(copy).getexif())
    import_labels(folder, tool, "web", Credit(), pytest.fail)
    (joined,), stale = join_labels([egg.without_labels()], agreed_labels(read_store(store)))
    assert stale == {} and boxes(joined)["egg"] == [pytest.approx(EGG, abs=0.02)]


@pytest.mark.parametrize("names", [(None, "ann", None), ("ann", None, "ann")])
def test_a_folder_imported_with_and_without_a_name_is_one_vote(egg, store, tmp_path, names):
    verify(folder := exported(egg, tmp_path), 3)
    for number, name in enumerate(names):
        edit(folder, "*-3.xml", f"<xmin>{80 + number}<", f"<xmin>{81 + number}<")
        gold(folder, into="web", labeller=name)
    gold(folder := folder.rename(tmp_path / "moved"), into="web")
    assert {submission.labeller for submission in read_store(store)[egg.id]} == {"ann"}
    gold(folder, into="web", labeller="bob")
    assert {submission.labeller for submission in read_store(store)[egg.id]} == {"ann", "bob"}
