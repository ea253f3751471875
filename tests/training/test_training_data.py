import pytest
from helpers import document, graph
from workflows import illustrated

from stepgraph.core.errors import StepgraphError
from stepgraph.core.methods import Selection
from stepgraph.core.procedure import Origins, Step
from stepgraph.tasks.workflow.task import WORKFLOW
from stepgraph.training.examples import examples


def test_train_on_selects_a_part_of_the_training_split():
    documents = [graph([], id=f"{c}{n}", corpus=c, split="train") for c in "ab" for n in range(10)]
    documents += [
        illustrated(graph([], id="shown", corpus="a", split="train")),
        graph([], split="validation"),
    ]

    def ids(**selection):
        data = WORKFLOW.training_data(documents, Selection(**selection))
        assert len(data.validation) == 1
        return {p.id for p in data.train}

    assert ids(with_images=True) == {"shown"} and ids(corpora=["b"]) == {f"b{n}" for n in range(10)}
    assert ids(share=0.25) < ids(share=0.5) and len(ids(share=0.5)) == 11
    with pytest.raises(StepgraphError, match=r"train_on\.corpora: .* 'c'"):
        ids(corpora=["a", "c"])


def test_training_takes_neither_test_documents_nor_predictions():
    documents = [graph([], split="test"), graph([], split="train", origins=Origins(after="predicted"))]
    with pytest.raises(StepgraphError, match="no document in the training split"):
        WORKFLOW.training_data(documents)


def test_a_task_learns_from_nothing_but_its_own_labels_outside_the_test_split():
    both = document(Step(text="egg pan", after=[], entities=[]), split="train", labeller="a")
    others = [
        graph([], id="test", split="test"),
        document(Step(text="egg pan", entities=[]), id="b", split="train"),
    ]
    assert examples([both, *others], WORKFLOW.layers) == [
        document(Step(text="egg pan", after=[]), split="train")
    ]
