"""BRAT's stand-off files: NAME.txt has a step on each line, and every text span in NAME.ann is an entity."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import digest, naming, read_text, write_text
from stepgraph.core.procedure import Entity, Procedure
from stepgraph.core.validation import validate
from stepgraph.labels.tools.record import Record, read_record, record_of, write_record
from stepgraph.labels.tools.submissions import from_utf16, on_one_line

MAX_BYTES = 5_000_000
RECORD = ".exported.json"
CONFIGURATION = "[entities]\nEntity\n[relations]\n[events]\n[attributes]\n"
# BRAT decodes `%` in a name, lists none that starts with `hidden_`, and takes these endings for its own.
_PLAIN = re.compile(r"(?!hidden_)\w[\w.-]{0,150}(?<!\.ann)(?<!\.a[12])(?<!\.co)(?<!\.rel)", re.ASCII)
_HASHED = re.compile(r"[A-Za-z0-9-]*~[0-9a-f]{12}")
_SPAN = re.compile(r"(T\S*)\s+\S+\s+(\d{1,9})\s+(\d{1,9})(?:[\t ](.*))?")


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


def name_of(id_: str) -> str:
    """Any id as a name that BRAT can open, and never as a path. The record beside it has the id."""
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
    if not folder.is_dir():
        raise StepgraphError(f"{folder}: no such folder")
    files = [path for path in sorted(folder.rglob("*")) if not path.name.startswith(".")]
    texts = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".txt"}
    notes = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".ann"}
    if not notes:
        raise StepgraphError(f"{folder}: holds no .ann files, with their .txt files beside them")
    for stem in sorted(notes.keys() - texts.keys()):
        report(StepgraphError(f"{notes[stem]}: has no .txt file beside it"))
    for stem, path in texts.items():
        try:
            record = _record_beside(path)
            id_ = record.id if record else unquote(stem.relative_to(folder).as_posix())
            yield _read_document(id_, path, notes.get(stem), report)._replace(record=record)
        except StepgraphError as error:
            report(error)


def _record_beside(text: Path) -> Record | None:
    if (path := text.with_suffix(RECORD)).exists():
        return read_record(path)
    if _HASHED.fullmatch(text.stem):
        raise StepgraphError(f"{text}: needs {path.name} beside it, which was exported with it")
    return None


def _read_document(id_: str, path: Path, notes: Path | None, report: OnError) -> Document:
    for file in filter(None, [path, notes]):
        with naming(file):
            if file.stat().st_size > MAX_BYTES:
                raise StepgraphError(f"{file}: is over {MAX_BYTES:,} bytes")
    with naming(path):
        raw = path.read_bytes().decode()  # BRAT counts a carriage return, and a byte order mark
    spans = list(_spans(notes, id_, report)) if notes else []
    text, place = max(_countings(raw), key=lambda own: sum(_fits(span, *own) for span in spans))
    lines = [line for line in re.finditer("[^\r\n\ufeff][^\r\n]*", text) if line[0].strip()]
    steps: list[dict[str, object]] = [{"text": line[0], "entities": [] if notes else None} for line in lines]
    document = Document(validate(Procedure, {"id": id_, "steps": steps}, str(path)), path, {}, None, set())
    starts, held = [line.start() for line in lines], dict[tuple[int, int], Entity]()
    for span in sorted(spans, key=lambda own: (own.start, own.end)):
        start, end = place(span.start), place(span.end)
        j = max(bisect_right(starts, start) - 1, 0)
        if not (_fits(span, text, place) and starts[j] <= start < end <= lines[j].end()):
            cause = f"{span.name} ({span.text[:40]!r}) does not fit the step's text, and is left out"
            report(StepgraphError(f"{notes}:{span.line}: {id_}, steps[{j}]: {cause}"))
            continue
        step = document.procedure.steps[j]
        if (start, end) not in held:
            held[start, end] = Entity(start=start - starts[j], end=end - starts[j], text=text[start:end])
            step.entities = [*(step.entities or []), held[start, end]]
        document.spans[span.name] = j, held[start, end]
    return document


def _spans(notes: Path, id_: str, report: OnError) -> Iterator[_Span]:
    for number, line in enumerate(read_text(notes).split("\n"), 1):
        if found := _SPAN.fullmatch(line.lstrip()):
            yield _Span(number, found[1], int(found[2]), int(found[3]), found[4] or "")
        elif line.strip() and not re.match(r"\s*([REAMN#]\d|\*)", line):  # relations, notes and the like
            report(StepgraphError(f"{notes}:{number}: {id_}: not one unbroken span, so it is left out"))


def _countings(raw: str) -> list[tuple[str, Callable[[int], int]]]:
    """An editor or git may change a text's line ends after it was labelled. The spans' own text tells."""
    unix = re.sub("\r\n?", "\n", raw)
    marked = [raw, unix, unix.replace("\n", "\r\n")]
    texts = list(dict.fromkeys(marked + [text.removeprefix("\ufeff") for text in marked]))
    return [*((text, int) for text in texts), *((text, partial(from_utf16, text)) for text in texts)]


def _fits(span: _Span, text: str, place: Callable[[int], int]) -> bool:
    covered = text[place(span.start) : place(span.end)]
    return bool(covered) and (
        not span.text or span.text in (covered, covered.rstrip()) or span.text.strip() == covered
    )
