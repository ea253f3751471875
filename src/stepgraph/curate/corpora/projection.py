"""Conversion of token-level corpora to steps: detokenised text, and edges between steps."""

import re
from collections.abc import Iterable, Sequence

from stepgraph.core.graph import Edge, after_lists, reduce
from stepgraph.core.procedure import Step
from stepgraph.core.words import Span

_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]/\u2044]+|(n['\u2019]t|['\u2019](s|re|ll|ve|d|m))")
_NO_SPACE_AFTER = frozenset("([/\u2044")


def detokenise(tokens: Sequence[str], glue: str = "") -> tuple[str, list[Span]]:
    """Return the joined text, and each token's span in it. Marks in `glue` take no space on either side."""
    text, spans, joins_next, quoting = "", [], True, False
    for token in tokens:
        quoting ^= token == '"'
        closes = token == '"' and not quoting
        if not (joins_next or closes or token in set(glue) or _NO_SPACE_BEFORE.fullmatch(token)):
            text += " "
        spans.append((len(text), len(text) + len(token)))
        text += token
        joins_next = token in _NO_SPACE_AFTER or token in set(glue) or (token == '"' and quoting)
    return text, spans


def link(steps: list[Step], flows: Iterable[Edge]) -> list[Step]:
    """Fill in each step's `after` with the reduced graph of the forward edges, and return the steps."""
    edges = reduce({(i, j) for i, j in flows if i < j})
    for step, after in zip(steps, after_lists(edges, len(steps)), strict=True):
        step.after = after
    return steps
