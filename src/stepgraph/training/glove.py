"""Word vectors in GloVe's text format: a word and its numbers on each line, commonest words first."""

from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.core.words import fold, word_spans

COMMONEST = 50_000
UNKNOWN = ""  # row 0, all zeros


def words_of(text: str) -> list[str]:
    text = fold(text)
    return [text[start:end] for start, end in word_spans(text)]


def word_ids(text: str, rows: Mapping[str, int]) -> list[int]:
    """Return the embedding row of each word. An empty text gets one row, that of the unknown word."""
    return [rows.get(word, 0) for word in words_of(text)] or [0]


def read_glove(path: Path, wanted: Container[str]) -> tuple[list[str], np.ndarray]:
    """Return the commonest words and the `wanted` ones among the rest, with their vectors.

    The other words are left out, so that a model need not hold them all.
    """
    vectors: dict[str, np.ndarray] = {}
    with naming(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not (line := line.strip(" \t\n")):
                continue
            if not vectors:
                if (size := line.count(" ")) < 2:
                    raise StepgraphError(f"{path}:{number}: expected a word and its numbers, with no header")
                vectors[UNKNOWN] = np.zeros(size, np.float32)
            word, *cells = line.rsplit(" ", size)  # A few of GloVe's words contain spaces.
            if len(vectors) <= COMMONEST or word in wanted:
                try:
                    vectors.setdefault(word, np.asarray_chkfinite(np.array(cells, np.float32)).reshape(size))
                except ValueError:
                    raise StepgraphError(f"{path}:{number}: expected a word and {size} numbers") from None
    if not vectors:
        raise StepgraphError(f"{path}: holds no word vectors")
    return list(vectors), np.stack(list(vectors.values()))
