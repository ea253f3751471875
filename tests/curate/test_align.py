from itertools import combinations_with_replacement

import numpy as np
import pytest
from helpers import document, params
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from stepgraph.core.procedure import Step
from stepgraph.curate.align import align
from stepgraph.curate.ordering import best_order, probabilities
from stepgraph.curate.settings import AlignSettings
from stepgraph.labels.standoff import attach, detach


def by_name(images, texts):
    """A stand-in for the detector: an image shows the text that its name starts with."""
    return np.array([[10.0 * image.startswith(text) for text in texts] for image in images])


def aligned(procedure, frames, labels=None):
    return align(procedure, frames, by_name, params(AlignSettings, "align"), labels).steps


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.floats(-5, 5)),
    st.floats(0, 3),
)
def test_orders_and_their_chances_agree_with_trying_every_order(scores, bonus):
    items = range(len(scores))
    every = list(combinations_with_replacement(range(scores.shape[1]), len(scores)))
    path = best_order(scores)
    assert path == sorted(path)
    assert scores[items, path].sum() == pytest.approx(
        max(scores[items, candidate].sum() for candidate in every)
    )

    odds = np.zeros_like(scores)
    for candidate in every:
        odds[items, candidate] += np.exp(scores[items, candidate].sum() + bonus * len(set(candidate)))
    assert probabilities(scores, bonus) == pytest.approx(odds / odds.sum(1, keepdims=True))


def test_a_videos_frames_go_to_the_steps_that_have_no_image():
    recipe = document("cut", "remark", Step(text="fry", images=["own"]), "serve", videos=["film"])
    steps = aligned(recipe, {"film": ["cut1", "cut2", "fry1", "serve1"]})
    assert [step.images for step in steps] == [["cut1", "cut2"], [], ["own"], ["serve1"]]


def test_a_split_steps_images_are_shared_out_with_their_licences():
    media = {"images": ["cut1", "fry1"], "image_licences": ["A", "B"], "split_from": 0}
    steps = aligned(document(*(Step(text=text, **media) for text in ("cut", "wait", "fry"))), {})
    assert [(s.images, s.image_licences) for s in steps] == [(["cut1"], ["A"]), ([], None), (["fry1"], ["B"])]


def test_a_clip_stands_for_its_steps_image_unless_it_was_unreadable():
    steps = aligned(
        document(Step(text="a", videos=["clip"]), Step(text="b", videos=["bad"])), {"clip": ["x"]}
    )
    assert [step.images for step in steps] == [["x"], []]


@pytest.mark.parametrize("source", ["film", "split step"])
def test_labels_win_and_the_other_images_keep_their_order_around_them(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    pool, texts = ["cut1", "cut2", "cut3", "fry1", "eat1"], ["cut", "mix", "fry", "eat"]
    for name in pool:
        (tmp_path / name).write_text(name)
    recipe = document(*texts, videos=["film"])
    if source == "split step":
        recipe = document(*(Step(text=text, images=pool, split_from=0) for text in texts))
    labels = detach(document("cut", Step(text="mix", images=["cut2"]), "fry", "eat"))
    labels.steps[3].images = []  # This step has no picture.
    steps = aligned(recipe, {"film": pool}, labels)
    assert [step.images for step in steps] in (
        [["cut1"], ["cut2"], fry, []] for fry in (["fry1"], ["cut3", "fry1"])
    )
    assert attach(document(*steps), labels).stale == []

    (tmp_path / "cut2").write_text("another frame")
    steps = aligned(recipe, {"film": pool}, labels)
    assert attach(document(*steps), labels).stale == [1]
