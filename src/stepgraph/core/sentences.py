"""Splitting a text into its sentences, or into its numbered parts."""

import re

import pysbd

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
        return [text]  # Most steps are one sentence, and pysbd is slow.
    joined: list[str] = []
    for piece in _SEGMENTER.segment(text):
        if joined and _continues(joined[-1], piece):
            joined[-1] += piece
        else:
            joined.append(piece)
    if "".join("".join(joined).split()) != "".join(text.split()):
        return [text]  # pysbd drops text that holds one of the symbols it uses as markers.
    return [sentence.strip() for sentence in joined]


def _continues(before: str, piece: str) -> bool:
    if not (re.search(r"[^\W\d]", before) and re.search(r"\w", piece)):
        return True  # One of the two is only a list number or stray punctuation.
    return bool(_ABBREVIATION.search(before)) and not _NEW_SENTENCE.match(piece)


def numbered_parts(text: str, marks: str, first: int) -> list[str]:
    """Split "Cut. 2. Fry. 3. Eat." at the numbers that count up from `first`.

    `marks` is the pattern of a mark, whose one group is its number. The first part is what precedes them all.
    """
    matches: list[re.Match[str]] = []
    for mark in re.finditer(marks, text):
        if int(mark[1]) == first + len(matches):
            matches.append(mark)
    starts, ends = [0, *(mark.end() for mark in matches)], [*(mark.start() for mark in matches), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]
