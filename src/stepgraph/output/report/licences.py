"""The licences that a data set's documents and images state."""

from collections import Counter
from collections.abc import Iterable
from textwrap import shorten

import pandas as pd

from stepgraph.core.procedure import Procedure

MAX_ROWS = 30
NONE = "none stated"


def licences(procedures: Iterable[Procedure]) -> pd.DataFrame:
    """Count documents and images by source and licence. An image that states none has its document's."""
    documents, images = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for procedure in procedures:
        documents[procedure.source, _name(procedure.licence)] += 1
        for step in procedure.steps:
            for licence in step.image_licences or [None] * len(step.images):
                images[procedure.source, _name(licence or procedure.licence)] += 1
    keys = [key for key, _ in (documents + images).most_common()]
    rows = [(*key, documents[key], images[key]) for key in sorted(keys[:MAX_ROWS])]
    if rest := keys[MAX_ROWS:]:
        totals = [sum(counts[key] for key in rest) for counts in (documents, images)]
        rows.append(("", f"{len(rest)} more", totals[0], totals[1]))
    return pd.DataFrame(rows, columns=["source", "licence", "documents", "images"])


def _name(licence: str | None) -> str:
    """Shorten a licence. A page may state a whole notice, which is its text and not ours to commit."""
    return shorten(licence or "", 80, placeholder=" …") or NONE
