"""BRAT's stand-off files: NAME.txt has a step on each line, and every text span in NAME.ann is an entity."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from stepgraph.core.console import say
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import digest, naming, write_text
from stepgraph.core.folders import visible_files
from stepgraph.core.procedure import Entity, Procedure
from stepgraph.core.validation import validate
from stepgraph.labels.tools.record import Record, read_record, record_of, write_record
from stepgraph.labels.tools.strays import CLASS_LISTS, stray_kind
from stepgraph.labels.tools.submissions import from_utf16, is_same_text, on_one_line, trimmed

MAX_BYTES = 5_000_000
RECORD = ".exported.json"
CONFIGURATION = "[entities]\nEntity\n[relations]\n[events]\n[attributes]\n"
# BRAT decodes `%` in a name, lists no name that starts with `hidden_`, and reserves these suffixes.
_PLAIN = re.compile(r"(?!hidden_)\w[\w.-]{0,150}(?<!\.ann)(?<!\.a[12])(?<!\.co)(?<!\.rel)", re.ASCII)
_HASHED = re.compile(r"[A-Za-z0-9-]*~[0-9a-f]{12}")
_SPAN = re.compile(r"(T\S*)\s+\S+\s+(\d{1,9}\s+\d{1,9}(?:;\d{1,9} \d{1,9})*)(?:[\t ](.*))?")
_BROKEN = "not one unbroken span, so it is left out"


class Document(NamedTuple):
    procedure: Procedure
    path: Path  # of the text
    spans: dict[str, tuple[int, Entity]]  # by BRAT's id, each with its step
    record: Record | None  # of its export
    checked_photos: set[str]  # those whose boxes have been changed, or marked as verified


class _Span(NamedTuple):
    line: int
    name: str
    start: int
    end: int
    text: str
    gaps: list[tuple[int, int]]  # between its pieces, into which BRAT cuts a span at a line break


def name_of(id_: str) -> str:
    """Return a file name for an id, which BRAT can open and which is never a path.

    The record beside the file holds the id itself.
    """
    if _PLAIN.fullmatch(id_):
        return id_
    return f"{re.sub('[^A-Za-z0-9]+', '-', id_)[-100:].strip('-')}~{digest(id_)[:12]}"


def write_document(procedure: Procedure, folder: Path, record: Record | None = None) -> None:
    record, name = record or record_of(procedure), name_of(procedure.id)
    lines = [on_one_line(step.text) + "\n" for step in procedure.steps]
    starts = list(accumulate(map(len, lines), initial=0))
    spans = [
        f"{id_}\tEntity {starts[j] + start} {starts[j] + end}\t{lines[j][start:end]}\n"
        for id_, (j, start, end) in record.spans.items()
    ]
    write_record(record, folder / f"{name}{RECORD}")
    write_text(folder / f"{name}.txt", "".join(lines))
    write_text(folder / f"{name}.ann", "".join(spans))


def read_folder(folder: Path, report: OnError) -> Iterator[Document]:
    return read_documents(folder, visible_files(folder, report), report)


def read_documents(
    folder: Path, files: Sequence[Path], report: OnError, illustrated: Container[Path] = ()
) -> Iterator[Document]:
    """Yield the documents among a folder's files. `illustrated` has the texts that photos are named after."""
    texts = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".txt"}
    ann_files = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".ann"}
    if not ann_files:
        raise StepgraphError(f"{folder}: holds no .ann files, with their .txt files beside them")
    for stem in sorted(ann_files.keys() - texts.keys()):
        report(StepgraphError(f"{ann_files[stem]}: has no .txt file beside it"))
    for stem, path in texts.items():
        try:
            record = _record_beside(path)
            id_ = record.id if record else unquote(stem.relative_to(folder).as_posix())
            raw, ann_file = _read_bounded(path), ann_files.get(stem)
            spans = _spans(ann_file, id_, report) if ann_file else []
            if not (record or spans or path in illustrated) and _is_stray(path, raw, ann_file):
                continue
            yield _read_document(id_, path, raw, ann_file, spans, report)._replace(record=record)
        except StepgraphError as error:
            report(error)


def _record_beside(text: Path) -> Record | None:
    if (path := text.with_suffix(RECORD)).exists():
        return read_record(path)
    if _HASHED.fullmatch(text.stem):
        raise StepgraphError(f"{text}: needs {path.name} beside it, which was exported with it")
    return None


def _read_bounded(path: Path) -> str:
    with naming(path):
        if path.stat().st_size > MAX_BYTES:
            raise StepgraphError(f"{path}: is over {MAX_BYTES:,} bytes")
        return path.read_bytes().decode()  # BRAT's offsets count carriage returns and a byte order mark.


def _is_stray(path: Path, raw: str, ann_file: Path | None) -> bool:
    """Return whether a text with no spans is something other than a how-to, and warn if it may be missed."""
    if path.stem.lower() in CLASS_LISTS:
        return True
    lines = [line.strip() for line in raw.removeprefix("\ufeff").splitlines() if line.strip()]
    if kind := not ann_file and stray_kind(path, lines):
        say(f"warning: {path}: is left out, as it has no .ann file and looks like {kind}")
    return bool(kind)


def _read_document(
    id_: str, path: Path, raw: str, ann_file: Path | None, spans: Sequence[_Span], report: OnError
) -> Document:
    text, to_index = max(
        _offset_schemes(raw), key=lambda candidate: sum(_fits(span, *candidate) for span in spans)
    )
    lines = [line for line in re.finditer("[^\r\n\ufeff][^\r\n]*", text) if line[0].strip()]
    steps: list[dict[str, object]] = [
        {"text": line[0], "entities": [] if ann_file else None} for line in lines
    ]
    document = Document(validate(Procedure, {"id": id_, "steps": steps}, str(path)), path, {}, None, set())
    starts, entities = [line.start() for line in lines], dict[tuple[int, int], Entity]()
    for span in sorted(spans, key=lambda span: (span.start, span.end)):
        start, end = trimmed(text, to_index(span.start), to_index(span.end)) or (to_index(span.start), -1)
        j = max(bisect_right(starts, start) - 1, 0)
        if any(trimmed(text, *map(to_index, gap)) for gap in span.gaps):
            report(StepgraphError(f"{ann_file}:{span.line}: {id_}: {_BROKEN}"))
            continue
        if not (_fits(span, text, to_index) and starts[j] <= start < end <= lines[j].end()):
            cause = f"{span.name} ({span.text[:40]!r}) does not fit the step's text, and is left out"
            report(StepgraphError(f"{ann_file}:{span.line}: {id_}, steps[{j}]: {cause}"))
            continue
        step = document.procedure.steps[j]
        if (start, end) not in entities:
            entities[start, end] = Entity(start=start - starts[j], end=end - starts[j], text=text[start:end])
            step.entities = [*(step.entities or []), entities[start, end]]
        document.spans[span.name] = j, entities[start, end]
    return document


def _spans(ann_file: Path, id_: str, report: OnError) -> list[_Span]:
    spans = list[_Span]()
    for number, line in enumerate(re.split("\r\n?|\n", _read_bounded(ann_file).removeprefix("\ufeff")), 1):
        if match := _SPAN.fullmatch(line.lstrip()):
            start, *inner, end = map(int, match[2].replace(";", " ").split())
            gaps = list(zip(inner[::2], inner[1::2], strict=True))
            spans.append(_Span(number, match[1], start, end, match[3] or "", gaps))
        elif not line.strip() or re.match(r"\s*([REAMN#]\d|\*)", line):
            continue  # Relations, notes and the like are ignored.
        elif spans and not spans[-1].text.strip() and len(line) < spans[-1].end - spans[-1].start:
            spans[-1] = spans[-1]._replace(text=line)  # The span starts with a line break.
        else:
            report(StepgraphError(f"{ann_file}:{number}: {id_}: {_BROKEN}"))
    return spans


def _offset_schemes(raw: str) -> list[tuple[str, Callable[[int], int]]]:
    """Return each form of the text that the offsets may count in, with a function from offset to index.

    An editor or git may change a text's line ends after it was labelled. The spans' text shows which form is
    right.
    """
    unix = re.sub("\r\n?", "\n", raw)
    marked = [raw, unix, unix.replace("\n", "\r\n")]
    texts = list(dict.fromkeys(marked + [text.removeprefix("\ufeff") for text in marked]))
    return [*((text, int) for text in texts), *((text, partial(from_utf16, text)) for text in texts)]


def _fits(span: _Span, text: str, to_index: Callable[[int], int]) -> bool:
    covered = text[to_index(span.start) : to_index(span.end)]
    return bool(covered) and (not span.text or is_same_text(span.text, covered))
