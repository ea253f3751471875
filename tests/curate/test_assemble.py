from collections import Counter

import numpy as np
import pytest
from helpers import document, mention, params, picture, procedures
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import SPLITS, Origins, Step
from stepgraph.curate import duplicates, neighbours
from stepgraph.curate.assemble import assemble, hashed_split, join_labels
from stepgraph.curate.settings import AssembleSettings
from stepgraph.labels.standoff import attach, detach, read_labels, write_labels

SETTINGS = params(AssembleSettings, "assemble")
SOUP = "Peel the carrots, slice the leeks, soften them in butter, add stock and simmer, then blend the soup"
CARD = "Fold the card in half, punch a hole near the corner and thread the ribbon through"


def labelled(text, id, split):
    return document(Step(text=text, after=[]), id=id, split=split)


def by_name(images):
    """A stand-in for ResNet-50: images whose names start with the same letter look alike."""
    return [np.eye(26)[ord(image[0]) - 97] + 0.01 * np.cos(np.arange(26) * len(image)) for image in images]


def ids(procedures):
    return [procedure.id for procedure in procedures]


@given(procedure=procedures())
def test_labels_return_to_their_steps(tmp_path_factory, procedure):
    folder = tmp_path_factory.getbasetemp()
    (folder / "image").write_bytes(b"x")
    procedure = procedure.with_images(lambda _: str(folder / "image"))
    write_labels([detach(procedure)], folder / "labels.jsonl")
    assert attach(procedure.without_labels(), read_labels(folder / "labels.jsonl")[procedure.id]) == (
        procedure,
        [],
    )


def test_labels_follow_repeated_steps_past_a_new_one():
    labels = detach(document(Step(text="Stir", after=[]), Step(text="Stir", after=[0])))
    joined, stale = attach(document("New", "Stir", "Stir"), labels)
    assert ([step.after for step in joined.steps], stale) == ([None, [], [1]], [])


def test_a_label_whose_step_changed_is_reported_and_not_moved():
    before = document(Step(text="Cut", after=[]), Step(text="Fry", after=[0]), Step(text="Eat", after=[1]))
    labels = {"doc": detach(before), "gone": detach(document("x", id="gone"))}
    (joined,), stale = join_labels([document("Slice", "Fry", "Eat")], labels)
    assert [step.after for step in joined.steps] == [None, None, [1]]
    assert stale == {"doc": [0, 1], "gone": [0]}


def test_a_labelled_page_is_the_same_on_any_date():
    labels = {"doc": detach(labelled(SOUP, "doc", "train"))}
    old, new = (join_labels([document(SOUP, fetched=date)], labels) for date in ("2026-01-01", "2026-02-01"))
    assert old == new


def test_boxes_follow_their_image_and_leave_when_it_changes(tmp_path):
    first, second = tmp_path / "a.png", tmp_path / "b.png"
    picture(first), picture(second)
    egg = mention("an egg", "egg", boxes=[(0, 0, 1, 1)])
    labels = detach(document(Step(text="an egg", images=[str(first)], entities=[egg])))
    moved, stale = attach(document(Step(text="an egg", images=[str(second), str(first)])), labels)
    assert (moved.steps[0].entities[0].image, stale) == (1, [])
    changed, stale = attach(document(Step(text="an egg", images=[str(second)])), labels)
    assert (changed.steps[0].entities[0].boxes, stale) == (None, [0])


def test_hashed_splits_are_fixed_and_in_proportion():
    shares = Counter(hashed_split(f"doc-{n}") for n in range(5000))
    assert [round(shares[split] / 500) for split in ("train", "validation", "test")] == [7, 1, 2]
    assert [hashed_split(id_) for id_ in "abcdefgh"] == [
        "test",
        "train",
        "test",
        "train",
        "train",
        "validation",
        "validation",
        "test",
    ]
    assert all(hashed_split(f"{n}#method-2") == hashed_split(str(n)) for n in range(20))


def test_of_duplicates_only_the_most_held_out_stay():
    soups = [
        labelled(SOUP, "a", "train"),
        labelled(SOUP + " well", "b", "test"),
        labelled(SOUP.upper(), "c", "test"),
    ]
    result = assemble([*soups, labelled(CARD, "d", "train")], SETTINGS, by_name)
    assert ids(result.labelled) == ["b", "c", "d"]
    assert [(row.id, row.kept) for row in result.duplicates] == [("a", False), ("b", True), ("c", True)]


def test_an_unlabelled_duplicate_never_removes_a_labelled_document():
    pages = [
        document(SOUP, id="b", split="test"),
        document(CARD, id="d", split="train"),
        document(SOUP, id="e", split="train"),
    ]
    result = assemble([labelled(SOUP, "a", "train"), labelled(CARD, "c", "test"), *pages], SETTINGS, by_name)
    assert (ids(result.labelled), ids(result.unlabelled)) == (["a", "c"], ["e"])


def test_a_predicted_document_is_unlabelled():
    result = assemble(
        [document(Step(text=SOUP, after=[]), origins=Origins(after="predicted"))], SETTINGS, by_name
    )
    assert (result.labelled, result.unlabelled[0].steps[0].after) == ([], None)


def test_an_id_in_two_corpora_is_refused():
    with pytest.raises(StepgraphError, match="'doc' is in both one and two"):
        assemble([document(SOUP, corpus="one"), document(CARD, corpus="two")], SETTINGS, by_name)


def test_a_duplicate_image_leaves_the_less_held_out_document_with_its_boxes():
    box = [(0, 0, 1, 1)]
    entities = [mention(SOUP, "carrots", boxes=box), mention(SOUP, "leeks", boxes=box, image=1)]
    soup = document(Step(text=SOUP, images=["a1", "b"], entities=entities), id="soup", split="train")
    card = document(Step(text=CARD, images=["a22", "c"], after=[]), id="card", split="test")
    result = assemble([soup, card], SETTINGS, by_name)
    card, (step,) = result.labelled[0], result.labelled[1].steps
    assert (card.all_images, step.images) == (["a22", "c"], ["b"])
    assert [(entity.image, entity.boxes) for entity in step.entities] == [(None, None), (0, box)]
    assert [(row.image, row.kept) for row in result.duplicate_images] == [("a22", True), ("a1", False)]


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(SPLITS), st.booleans()), max_size=30))
def test_no_two_near_duplicates_are_left_in_different_splits(members):
    angles = np.radians([10 * place for place, _, _ in members])  # Only neighbouring places are alike.
    vectors = np.stack([np.cos(angles), np.sin(angles)], 1, dtype=np.float32)
    owners = [
        document(Step(text="", after=[] if known else None), split=split) for _, split, known in members
    ]
    leaving = duplicates.find_duplicates(vectors, owners, 0.98).leaving
    left = [member for n, member in enumerate(members) if n not in leaving]
    assert all(a[1] == b[1] for a in left for b in left if abs(a[0] - b[0]) <= 1)
    known = [n for n, member in enumerate(members) if member[2]]
    alone = duplicates.find_duplicates(vectors[known], [owners[n] for n in known], 0.98).leaving
    assert {known[n] for n in alone} == leaving & set(known)


def test_duplicates_are_found_across_blocks(monkeypatch):
    random = np.random.default_rng(0)
    originals = random.standard_normal((2000, 64), np.float32)
    vectors = np.concatenate(
        [originals, originals[:300] + 0.15 * random.standard_normal((300, 64), np.float32)]
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    owners = [document("", split="train")] * 2000 + [document("", split="test")] * 300
    monkeypatch.setattr(neighbours, "BLOCK", 700)
    assert duplicates.find_duplicates(vectors, owners, 0.95).groups == [[n, 2000 + n] for n in range(300)]
