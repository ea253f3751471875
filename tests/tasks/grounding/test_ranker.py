import numpy as np
import pytest
from groundings import trained
from helpers import document, mention
from PIL import ExifTags, Image

from stepgraph.core.geometry import iou
from stepgraph.core.procedure import Step
from stepgraph.encoders.describer import compute_features
from stepgraph.encoders.settings import BackEnds, FeatureSettings
from stepgraph.encoders.table import ImageFeatures
from stepgraph.tasks.grounding.baselines import ZeroShot
from stepgraph.tasks.grounding.boxes import merged, separate_regions
from stepgraph.tasks.grounding.methods.ranker.evidence import Sources
from stepgraph.tasks.grounding.methods.ranker.examples import examples
from stepgraph.tasks.grounding.methods.ranker.history import histories
from stepgraph.tasks.grounding.methods.ranker.reading import read
from stepgraph.tasks.grounding.task import GROUNDING

SLOW = pytest.mark.slow  # Each new image takes the detector seconds.
TEXT = "Cut it with the scissors."


@pytest.fixture(scope="module")
def model(gold, features):
    return trained("ranker", gold, features)


@pytest.fixture(scope="module")
def without_box_labels(gold, features):
    return trained("ranker", gold.without_labels(keep_spans=True), features, copies=1)


def scissors_in(model, *images):
    step = Step(text=TEXT, images=list(map(str, images)), entities=[mention(TEXT, "scissors")])
    features = compute_features([document(step)], FeatureSettings())
    return model.predict(document(step), features, keep_spans=True).steps[0].entities[0]


def save_rotated(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, "JPEG", exif=exif)


def save_transparent(image, path):
    pixels = np.array(image.convert("RGBA"))
    pixels[(pixels == 255).all(-1)] = 0  # A reader that drops the alpha channel sees black.
    Image.fromarray(pixels).save(path, "PNG")


@pytest.mark.parametrize(
    ("across", "down", "save"),
    [
        pytest.param(1, 2, lambda image, path: image.save(path, "JPEG"), id="portrait", marks=SLOW),
        pytest.param(1, 2, save_rotated, id="EXIF-rotated"),
        pytest.param(3, 1, lambda image, path: image.save(path, "JPEG"), id="very wide", marks=SLOW),
        pytest.param(1, 1, lambda image, path: image.convert("L").save(path, "JPEG"), id="grey", marks=SLOW),
        pytest.param(
            1, 1, lambda image, path: image.convert("CMYK").save(path, "JPEG"), id="CMYK", marks=SLOW
        ),
        pytest.param(1.5, 1, save_transparent, id="transparent", marks=SLOW),
    ],
)
def test_a_box_lands_on_its_object_however_the_image_is_saved(model, gold, tmp_path, across, down, save):
    drawn, truth = Image.open(gold.all_images[0]), np.array(gold.steps[0].entities[1].boxes[0])
    page = Image.new("RGB", (int(drawn.width * across), drawn.height * down), "white")
    page.paste(drawn, (page.width - drawn.width, page.height - drawn.height))
    save(page, tmp_path / "photo")
    found = scissors_in(model.assuming_visible(), tmp_path / "photo")
    assert iou(found.boxes[0], 1 - (1 - truth) / [across, down, across, down]) > 0.5


def test_an_entity_takes_the_image_that_shows_it_best(without_box_labels, gold):
    model, (scissors, pan) = without_box_labels.assuming_visible(), gold.all_images
    first, second = scissors_in(model, scissors, pan), scissors_in(model, pan, scissors)
    assert (first.image, second.image) == (None, 1) and first.boxes == second.boxes != []
    assert scissors_in(model).boxes == []


def test_a_label_is_learned_in_the_image_that_it_is_about(gold, features):
    box = gold.steps[0].entities[1].boxes
    entities = [mention(TEXT, "it"), mention(TEXT, "scissors", image=1, boxes=box)]
    step = Step(text=TEXT, images=gold.all_images[::-1], entities=entities)
    found = examples([read(document("", step), {"minilm": 2})], features, Sources(20))
    assert found.visible.tolist() == found.right[:, 0].tolist() == [True]


def test_with_no_box_labels_it_gives_the_detectors_boxes(without_box_labels, gold):
    found = scissors_in(without_box_labels, gold.all_images[0])
    assert iou(found.boxes[0], gold.steps[0].entities[1].boxes[0]) > 0.5


def test_an_image_may_have_fewer_regions_than_candidates(model, gold, features):
    few = {
        path: ImageFeatures(image.image_vector, *(a[:1] for a in image[1:]))
        for path, image in features.items()
    }
    for step in model.assuming_visible().predict(gold, few, keep_spans=True).steps:
        for entity in step.entities:
            assert entity.boxes == [pytest.approx(few[step.images[0]].boxes[0], abs=1e-4)]


def test_a_history_counts_what_has_gone_in_since_a_thing_was_first_named():
    *_, empty, last = histories([["onion", "pan"], ["garlic"], ["stock", "onion"], [], ["onion", "salt"]])
    (named, times, since, joins), new = last[0, :4].tolist(), last[1, :4].tolist()
    assert len(empty) == 0 and [named, np.expm1(times), np.expm1(2 * since), joins] == pytest.approx(
        [1, 2, 2, 0]
    )
    assert [*new[:3], np.expm1(2 * new[3])] == pytest.approx([0, 0, 0, 4])


@SLOW
def test_with_siglips_vectors_the_ranker_uses_them_and_owlvits_other_users_still_work(gold, features):
    both = compute_features(
        [gold], FeatureSettings(), BackEnds(proposer="owlvit_siglip", encoder="owlvit_siglip")
    )
    stored = trained("ranker", gold, both).save()
    model = GROUNDING.methods["ranker"].load(stored).assuming_visible()
    blind = {
        path: image._replace(features=image.features * (np.arange(1281) < 513))
        for path, image in both.items()
    }
    seen, unseen = (
        model.predict(gold, given, keep_spans=True).steps[0].entities[1] for given in (both, blind)
    )
    assert iou(seen.boxes[0], gold.steps[0].entities[1].boxes[0]) > 0.5 and seen != unseen
    assert ZeroShot(-9).predict(gold, both, True) == ZeroShot(-9).predict(gold, features, True)
    assert trained("seqgmper", gold, both, copies=1).predict(gold, both, True).steps[0].has_box_labels


def test_near_boxes_merge_and_separate_ones_do_not():
    boxes = np.array([[0, 0, 0.4, 0.4], [0, 0, 0.4, 0.5], [0.6, 0.6, 1, 1], [0.6, 0, 1, 0.4]])
    probabilities = np.array([0.8, 0.8, 0.6, 0.4])
    assert separate_regions(boxes, probabilities) == [0, 2]
    assert merged(boxes, probabilities, [0, 2]) == pytest.approx(np.array([[0, 0, 0.4, 0.45], boxes[2]]))
