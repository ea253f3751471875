"""Split long steps into sentences, and alternative methods into procedures."""

import re
from itertools import groupby

import pysbd

from stepgraph.procedure import Procedure

_SEGMENTER = pysbd.Segmenter(language="en", clean=False)
# pysbd knows the abbreviations of prose, not those of kitchens and workshops.
_ABBREVIATION = re.compile(
    r"\b(approx|appx|tbsps?|tbs|tbl|tsps?|oz|fl|lbs?|pkgs?|pt|qt|gal|doz|deg|temp|mins?|hrs?|secs?|med|lg|sm"
    r"|in|ft|yd|cm|mm|ml|kg|[cgt])\.\s*$",
    re.IGNORECASE,
)
_NEW_SENTENCE = re.compile(r"(?![CF]\b)[A-Z]")


def sentences(text: str) -> list[str]:
    if not re.search(r"[.!?。！？]\W*+\w", text):  # noqa: RUF001
        return [text]  # most steps, and pysbd is slow
    joined: list[str] = []
    for piece in _SEGMENTER.segment(text):
        if joined and _continues(joined[-1], piece):
            joined[-1] += piece
        else:
            joined.append(piece)
    if "".join("".join(joined).split()) != "".join(text.split()):
        return [text]  # pysbd drops text that holds one of the symbols it uses as markers
    return [sentence.strip() for sentence in joined]


def _continues(before: str, piece: str) -> bool:
    if not (re.search(r"[^\W\d]", before) and re.search(r"\w", piece)):
        return True  # a list's number, or stray marks
    return bool(_ABBREVIATION.search(before)) and not _NEW_SENTENCE.match(piece)


def split_long_steps(procedure: Procedure, max_sentences: int) -> Procedure:
    """Each sentence of a long step keeps all of its media, for `align` to share out."""
    steps = []
    for number, step in enumerate(procedure.steps):
        parts = sentences(step.text)
        if len(parts) > max_sentences:
            steps += [step.model_copy(update={"text": part, "split_from": number}) for part in parts]
        else:
            steps.append(step)
    return procedure.model_copy(update={"steps": steps})


def split_methods(procedure: Procedure) -> list[Procedure]:
    if procedure.sections != "methods":
        return [procedure]
    methods = groupby(procedure.steps, lambda step: step.section)
    return [
        procedure.model_copy(update={"id": f"{procedure.id}#method-{number}", "steps": list(steps)})
        for number, (_, steps) in enumerate(methods, 1)
    ]
