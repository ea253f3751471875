"""X-WLP's wet-lab protocols, labelled by Tamari, Bai, Ritter and Stanovsky (2021)."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from stepgraph.core.files import read_text
from stepgraph.core.graph import Edge
from stepgraph.core.procedure import Procedure, Step
from stepgraph.curate.corpora.pinned import PINS, Pinned
from stepgraph.curate.corpora.projection import link
from stepgraph.curate.corpora.public import Corpus

# The pins leave out eleven protocols in which some actions point at the wrong line.
SOURCE = Pinned(
    "ronentk/textlabs-xwlp-data", "db06ed1f27f9e9ef86a7324df5a0ee3607956db1", PINS / "x-wlp.sha256"
)


def read() -> Iterator[Procedure]:
    for name in SOURCE.checksums:
        yield parse_protocol(json.loads(read_text(SOURCE.file(name))))


def parse_protocol(protocol: dict[str, Any]) -> Procedure:
    title, *lines = protocol["graph"]["sentences"]
    return Procedure(
        id=f"x-wlp/{protocol['graph']['proto_idx']}",
        title=title,
        licence="MIT",
        labelled_by="human",
        steps=link([Step(text=line) for line in lines], _flows(protocol)),
    )


def _flows(protocol: dict[str, Any]) -> Iterator[Edge]:
    """Yield the steps of each action and of each next one that its links reach through other nodes."""
    actions = (node for node in protocol["nodes"] if node["data"]["parent_type"] == "op")
    step_of = {node["id"]: node["data"]["word_spans"][0][0] - 1 for node in actions}  # The title is line 0.
    targets = defaultdict(list)
    for arc in protocol["links"]:
        if arc.keys() != {"source", "target"}:  # A link with no content only keeps the graph connected.
            targets[arc["source"]].append(arc["target"])
    for action, step in step_of.items():
        waiting, seen = list(targets[action]), set()
        while waiting and step >= 0:
            if (node := waiting.pop()) in step_of:
                yield step, step_of[node]
            elif node not in seen:
                seen.add(node)
                waiting += targets[node]


CORPUS = Corpus(read, [SOURCE])
