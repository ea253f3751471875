"""GloVe's vectors, which a user may bring."""

import numpy as np
import pytest
from helpers import document
from workflows import DATA, train

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_digest
from stepgraph.storage.models import write_model
from stepgraph.tasks.workflow.task import WORKFLOW
from stepgraph.training import glove
from stepgraph.training.data import TrainingData
from stepgraph.training.model import load_model

VECTORS = "the 0.5 1 -2\n. . . 1 1 1\ncafé 3 2 1e-1\nleek 7 8 9\n"


@pytest.mark.parametrize(
    "text", [VECTORS, "\ufeff" + VECTORS.replace("\n", " \r\n") + "\r\n", VECTORS.strip()]
)
def test_glove_keeps_the_commonest_words_and_those_wanted(tmp_path, monkeypatch, text):
    monkeypatch.setattr(glove, "COMMONEST", 2)
    (tmp_path / "v.txt").write_bytes(text.encode())
    words, vectors = glove.read_glove(tmp_path / "v.txt", {"café"})
    assert words == ["", "the", ". . .", "café"]
    assert vectors == pytest.approx(np.array([[0, 0, 0], [0.5, 1, -2], [1, 1, 1], [3, 2, 0.1]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no word vectors"),
        (b"400000 50\n", ":1: .* no header"),
        (b"a 1 2\nb 1\n", ":2: expected a word and 2 numbers"),
        (b"a 1 nan\n", ":1: expected a word and 2 numbers"),
        (b"PK\x03\x04\xff", "not UTF-8"),
    ],
)
def test_a_bad_glove_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(StepgraphError, match=rf"v\.txt.*{cause}"):
        glove.read_glove(tmp_path / "v.txt", set())


def test_a_model_trained_on_glove_no_longer_needs_the_file(tmp_path):
    (path := tmp_path / "v.txt").write_text(VECTORS)
    data = TrainingData(DATA.train[:2], [])
    with pytest.raises(StepgraphError, match=f"sha256: {file_digest(path)}"):
        train("t3", data, glove={"path": str(path)})
    model = train("t3", data, glove={"path": str(path), "sha256": file_digest(path)}, threshold=0)
    write_model(model.save(), tmp_path)
    path.unlink()
    known, unknown, other = (
        load_model(WORKFLOW.methods, tmp_path).edges(document("", word), {})
        for word in ("Leek", "rice", "oats")
    )
    assert model.edges(document("", "leek"), {}) == known != unknown == other
