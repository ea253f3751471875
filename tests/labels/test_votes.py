"""Several labellers: the store, the vote and the agreement."""

import json
import random

import pytest
from helpers import assert_one_error, cli, document, graph, mention
from labelling_data import add_to_store
from sklearn.metrics import cohen_kappa_score

from stepgraph.core.graph import edges_of, reduce
from stepgraph.core.procedure import Step
from stepgraph.labels.agreement import agreement
from stepgraph.labels.standoff import Labels, attach, detach
from stepgraph.labels.store import by_document, read_store
from stepgraph.labels.votes import vote

TEXT, LEFT, RIGHT = "egg pan", (0, 0, 0.4, 0.4), (0.6, 0.6, 1, 1)


def by(labeller, procedure, confidence=None, **fields):
    labels = detach(procedure, str).model_dump()
    return Labels(**labels | {"labeller": labeller, "confidence": confidence} | fields)


def shot(**boxes):
    entities = [mention(TEXT, name, boxes=marked) for name, marked in boxes.items()]
    return document(Step(text=TEXT, images=["a"], entities=entities))


def afters(*submissions):
    return [step.after for step in vote(submissions).labels.steps]


def test_confidence_outweighs_numbers():
    chain, fork = graph([], [0], [1]), graph([], [], [0, 1])
    assert afters(by("a", chain, 0.3), by("b", chain, 0.3), by("c", fork, 0.9)) == [[], [], [0, 1]]
    assert afters(by("a", chain, 0.5), by("b", chain, 0.5), by("c", fork, 0.9)) == [[], [0], [1]]


def test_an_implied_edge_is_no_dispute_and_a_tie_is_marked():
    assert vote([by("a", graph([], [0], [1])), by("b", graph([], [0], [0, 1]))]).disputes == []
    (dispute,) = vote([by("b", graph([], [])), by("a", graph([], [0]))]).disputes
    assert dispute == ("doc", 1, "needs steps[0]", {"a": True, "b": False}, True, True)


def test_spans_and_boxes_are_voted_on_one_by_one():
    near = (0, 0, 0.42, 0.42)
    votes = [
        by("a", shot(egg=[LEFT]), 0.6),
        by("b", shot(egg=[near], pan=[]), 0.5),
        by("c", shot(egg=[RIGHT], pan=[]), 0.9),
    ]
    labels, disputes = vote(votes)
    assert attach(shot().without_labels(), labels, str).procedure.steps == shot(egg=[LEFT], pan=[]).steps
    assert [dispute.question for dispute in disputes] == ["has span 4-7", "boxes of span 0-3"]
    found = {(row.labellers, row.measure): row.value for row in agreement(by_document(votes))}
    assert (
        found["a and b", "span F1"],
        found["b and c", "box agreement"],
        found["all", "box agreement"],
    ) == (2 / 3, 0.5, 0.5)


def test_a_labellers_last_word_counts_and_other_layers_stay():
    early, late = (
        by("a", graph([], after), submitted=f"2027-01-0{day}T00:00Z") for after, day in [([], 1), ([0], 2)]
    )
    spans = by("a", document(Step(text="step 0", entities=[mention("step 0", "step")]), "step 1"))
    for order in ([early, late, spans], [spans, late, early]):
        found = attach(document("step 0", "step 1"), vote(order).labels).procedure
        assert found.steps[1].after == [0] and found.steps[0].entities[0].text == "step"


def test_labels_of_an_older_page_do_not_vote():
    old = by("a", document(Step(text="gone", after=[]), Step(text="step 1", after=[0])))
    assert afters(old, by("b", graph([], []))) == [[], []]


def test_a_correction_replaces_only_its_own_layer():
    stored = document(
        Step(text=TEXT, images=["a"], after=[], entities=shot(egg=[LEFT]).steps[0].entities),
        labelled_by="model",
    )
    spans = by("a", shot(egg=None, pan=None), labelled_by="human")
    found = attach(stored, spans, str).procedure
    assert found.steps[0].after == [] and [e.boxes for e in found.steps[0].entities] == [[LEFT], None]
    assert (found.labelled_by, found.origins.entities, found.origins.boxes) == ("model", "human", None)


@pytest.mark.parametrize("seed", range(5))
def test_kappa_agrees_with_scikit_learn(seed):
    rng, images = random.Random(seed), list("abcde")
    submissions, edges, shown = [], {"a": [], "b": []}, {"a": [], "b": []}
    for number in range(6):
        size = rng.randrange(2, 9)
        for name in edges:
            after = [rng.sample(range(j), min(j, 2)) for j in range(size)]
            labels = by(name, graph(*after, id=str(number)), offered=images)
            for step in labels.steps:
                step.images = rng.sample(images[:4], rng.randrange(3))
                shown[name] += [image in step.images for image in images]
            edges[name] += [(i, j) in reduce(edges_of(after)) for j in range(size) for i in range(j)]
            submissions.append(labels)
    found = {row.measure: row.value for row in agreement(by_document(submissions))}
    wanted = {"alignment kappa": shown, "dependency kappa": edges}
    assert found == pytest.approx(
        {name: cohen_kappa_score(*answers.values()) for name, answers in wanted.items()}
    )


def test_the_store_keeps_every_original_and_nothing_twice(tmp_path):
    (store := tmp_path / "datasets/web/labels.jsonl").parent.mkdir(parents=True)
    store.with_name("dataset.yaml").touch()
    first, second, other = (
        by("a", graph([], [0], [])),
        by("a", graph([], [], [])),
        by("b", graph([], [], [1])),
    )
    assert [add_to_store(store, [submission]) for submission in (first, first, second, first)] == [1, 0, 1, 1]
    assert_one_error(cli("labels", "agreement", cwd=tmp_path), "no document has been labelled twice")
    add_to_store(store, [other])
    assert read_store(store)["doc"] == [first, second, first, other] and "step 0" not in store.read_text()
    assert "dependency kappa  -0.500" in cli("labels", "agreement", cwd=tmp_path).stdout
    disputes = map(json.loads, cli("labels", "disputes", cwd=tmp_path).stdout.splitlines())
    assert [(row["step"], row["question"]) for row in disputes] == [
        (1, "needs steps[0]"),
        (2, "needs steps[1]"),
    ]
