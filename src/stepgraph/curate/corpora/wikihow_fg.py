"""The wikiHow flow graph corpus, labelled by Shirai, Kameko and Mori (2023). It is for testing only."""

import json
from collections.abc import Iterator
from typing import Any

from stepgraph.core.files import read_text
from stepgraph.core.procedure import Procedure, Step
from stepgraph.curate.corpora.pinned import PINS, Pinned
from stepgraph.curate.corpora.projection import detokenise, link
from stepgraph.curate.corpora.public import Corpus

SOURCE = Pinned(
    "kskshr/wikiHow-FG-Corpus", "4716cea9795d3945e8fed29eb92c66f2f2db16d0", PINS / "wikihow-fg.sha256"
)


def read() -> Iterator[Procedure]:
    for name in SOURCE.checksums:
        yield parse_article(json.loads(read_text(SOURCE.file(name))))


def parse_article(article: dict[str, Any]) -> Procedure:
    # Its entity tags run on over the following tokens, so only the flows are read.
    texts = [detokenise([token["token"] for token in step], glue="-")[0] for step in article["steps"]]
    flows = ((_step_of(source), _step_of(target)) for source, target, _ in article["flows"])
    return Procedure(
        id=f"wikihow-fg/{article['article_id']}",
        url=article["url"],
        licence="CC-BY-NC-SA-3.0",
        split="test",
        labelled_by="human",
        steps=link([Step(text=text) for text in texts], flows),
    )


def _step_of(token_id: str) -> int:
    return int(token_id.partition("-")[0])  # An id has the form step-sentence-word.


CORPUS = Corpus(read, [SOURCE])
