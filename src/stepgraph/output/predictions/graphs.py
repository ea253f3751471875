"""Mermaid and GraphML. Several procedures go into one graph, since most readers take only a file's first."""

import io
import json
import re
from collections.abc import Sequence

from stepgraph.core.markdown import one_line
from stepgraph.core.procedure import Procedure


def mermaid(procedures: Sequence[Procedure]) -> str:
    lines = ["flowchart TD"]
    for number, procedure in enumerate(procedures):
        prefix = _prefix(number, procedures)
        statements = [
            f'{prefix}{j}["{j + 1} · {_label(step.text)}"]{":::aside" * (step.is_step is False)}'
            for j, step in enumerate(procedure.steps)
        ]
        statements += [
            f"{prefix}{i} --> {prefix}{j}" for j, s in enumerate(procedure.steps) for i in s.after or []
        ]
        if len(procedures) > 1:
            title = _label(procedure.title or procedure.id)
            statements = [
                f'subgraph p{number}["{number + 1} · {title}"]',
                *(f"    {line}" for line in statements),
                "end",
            ]
        lines += statements
    if any(step.is_step is False for procedure in procedures for step in procedure.steps):
        lines.append("classDef aside stroke-dasharray: 4 4")
    return "\n    ".join(lines) + "\n"


def _prefix(number: int, procedures: Sequence[Procedure]) -> str:
    return f"p{number}s" if len(procedures) > 1 else "s"


def _label(text: str) -> str:
    """Escape a label with entity codes, or Mermaid reads HTML, Markdown, links, icons and formulas in it."""
    return re.sub(r"[^\w .,'!?/°()-]|_|\.(?=[^\W\d])", lambda match: f"#{ord(match[0])};", one_line(text))


def graphml(procedures: Sequence[Procedure]) -> str:
    import networkx as nx  # It is slow to import, and no other format needs it.

    graph = nx.DiGraph()
    for number, procedure in enumerate(procedures):
        prefix = _prefix(number, procedures)
        for j, step in enumerate(procedure.steps):
            entities = [entity.model_dump(exclude_none=True) for entity in step.entities or []]
            attributes = {
                "label": step.text,
                "step": j,
                "procedure": procedure.id,
                "title": procedure.title,
                "section": step.section,
                "is_step": step.is_step,
                "entities": None if step.entities is None else json.dumps(entities),
            }
            graph.add_node(
                f"{prefix}{j}", **{k: _legal(value) for k, value in attributes.items() if value is not None}
            )
            graph.add_edges_from((f"{prefix}{i}", f"{prefix}{j}") for i in step.after or [])
            for i, score in zip(step.after or [], step.after_scores or [], strict=False):
                graph.edges[f"{prefix}{i}", f"{prefix}{j}"]["score"] = score
    nx.write_graphml_xml(graph, content := io.BytesIO(), named_key_ids=True)
    # networkx writes Python's spelling, which is not XML Schema's.
    return re.sub(
        r'(?<=key="is_step">)(True|False)', lambda match: match[0].lower(), content.getvalue().decode()
    )


def _legal(value: object) -> object:
    """Replace with spaces the characters that XML cannot hold, even escaped."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", value) if isinstance(value, str) else value
