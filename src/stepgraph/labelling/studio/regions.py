"""One annotation's regions and relations, as labels. What is wrong is reported and left out."""

import re
from collections.abc import Callable, Iterator, Sequence

import networkx as nx
from pydantic import BaseModel

from stepgraph.errors import StepgraphError
from stepgraph.labelling.studio.sheet import NOT_A_STEP, STARS, Sheet
from stepgraph.labelling.submissions import Report, box_inside, from_utf16
from stepgraph.labels.standoff import EntityLabel, Labels, blank_labels

Complain = Callable[[int | None, str], None]


class Value(BaseModel):
    start: int = -1
    end: int = -1
    text: str | list[str] | None = None
    labels: list[str] = []
    choices: list[str] = []
    rating: float | None = None
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    rotation: float = 0


class Region(BaseModel):
    type: str
    id: str = ""
    item_index: int | None = None
    value: Value = Value()
    from_id: str = ""
    to_id: str = ""
    direction: str = "right"


def read_regions(regions: Sequence[Region], sheet: Sheet, where: str, report: Report) -> Labels:
    def complain(step: int | None, cause: str) -> None:
        place = sheet.document.id + ("" if step is None else f", steps[{step}]")
        report(StepgraphError(f"{where}: {place}: {cause}, so it is left out"))

    labels = blank_labels(sheet.document)
    read = {"images": _images, "dependencies": _dependencies}.get(sheet.project, _entities)
    read(regions, sheet, labels, complain)
    for region in regions:
        if region.value.rating and 0 < region.value.rating <= STARS:
            labels.confidence = region.value.rating / STARS
    return labels


def _photo(region: Region, sheet: Sheet) -> str | None:
    return sheet.photos[region.item_index or 0] if 0 <= (region.item_index or 0) < len(sheet.photos) else None


def _relations(regions: Sequence[Region]) -> Iterator[tuple[str, str]]:
    for own in (region for region in regions if region.type == "relation"):
        yield from [(own.from_id, own.to_id)] * (own.direction != "left")
        yield from [(own.to_id, own.from_id)] * (own.direction != "right")


def _images(regions: Sequence[Region], sheet: Sheet, labels: Labels, complain: Complain) -> None:
    shown = set()
    for region in regions:
        for choice in region.value.choices:
            number, photo = re.match(r"\d{1,3}", choice), _photo(region, sheet)
            if photo and number and 0 < int(number[0]) <= len(labels.steps):
                shown.add((int(number[0]) - 1, photo))
            else:
                complain(None, f"the choice {choice[:40]!r} is for no step or photo of the task")
    labels.offered = [sheet.hashes[photo] for photo in sheet.photos]
    for j, step in enumerate(labels.steps):
        step.images = [sheet.hashes[photo] for photo in sheet.photos if (j, photo) in shown]


def _span(value: Value, sheet: Sheet) -> tuple[int, int] | None:
    """In characters. A span's own text tells whether it was counted in those, or in UTF-16 units."""
    for start, end in [
        (value.start, value.end),
        (from_utf16(sheet.text, own) for own in (value.start, value.end)),
    ]:
        covered = sheet.text[start:end]
        if 0 <= start < end <= len(sheet.text) and value.text in (
            None,
            covered,
            covered.replace("\n", "\\n"),
        ):
            # A drag often takes a space with it.
            return (
                (start + len(covered) - len(covered.lstrip()), start + len(covered.rstrip()))
                if covered.strip()
                else None
            )
    return None


def _dependencies(regions: Sequence[Region], sheet: Sheet, labels: Labels, complain: Complain) -> None:
    marks, not_steps = {}, set()
    for region in (own for own in regions if own.type == "labels"):
        if span := _span(region.value, sheet):
            marks[region.id] = sheet.step_at(span[0])
            not_steps |= {marks[region.id]} if NOT_A_STEP in region.value.labels else set()
        else:
            complain(sheet.step_at(region.value.start), "a mark does not fit the text")
    graph = nx.DiGraph((marks[a], marks[b]) for a, b in _relations(regions) if a in marks and b in marks)
    for i, j in sorted(edge for edge in graph.edges if edge[0] >= edge[1]):
        fault = "closes a cycle" if nx.has_path(graph, j, i) else "points backward"
        complain(j, f"the edge from steps[{i}] {fault}")
    for j, step in enumerate(labels.steps):
        after = sorted(i for i in graph.pred.get(j, []) if i < j)
        step.after = after if after or j not in sheet.unlabelled.get("after", []) else None
        step.is_step = False if j in not_steps else None if j in sheet.unlabelled.get("is_step", []) else True


def _entities(regions: Sequence[Region], sheet: Sheet, labels: Labels, complain: Complain) -> None:
    spans: dict[tuple[int, int, int], EntityLabel] = {}
    by_id, lost = {}, set()
    for region in (own for own in regions if own.type == "labels"):
        start, end = _span(region.value, sheet) or (region.value.start, -1)
        step, offset = sheet.document.steps[j := sheet.step_at(start)], sheet.start_of(j)
        if not offset <= start < end <= offset + len(step.text):
            complain(j, f"the span {str(region.value.text)[:40]!r} does not fit the step's text")
            lost.add(region.id)
            continue
        entity = spans.setdefault((j, start, end), EntityLabel(start=start - offset, end=end - offset))
        if step.images and j not in sheet.unlabelled.get("boxes", []):
            entity.boxes, entity.image_hash = [], sheet.hashes[step.images[0]]
        by_id[region.id] = j, entity
    for j, label in enumerate(labels.steps):
        label.entities = None if j in sheet.unlabelled.get("entities", []) else []
    for (j, *_), entity in sorted(spans.items()):
        labels.steps[j].entities = [*(labels.steps[j].entities or []), entity]
    _boxes(regions, sheet, by_id, lost, complain)


def _boxes(
    regions: Sequence[Region],
    sheet: Sheet,
    entities: dict[str, tuple[int, EntityLabel]],
    lost: set[str],
    complain: Complain,
) -> None:
    links = nx.Graph(_relations(regions))
    for region in (own for own in regions if own.type == "rectanglelabels"):
        v, photo, linked = region.value, _photo(region, sheet), list(links.adj.get(region.id, []))
        box = box_inside(*(own / 100 for own in (v.x, v.y, v.x + v.width, v.y + v.height)))
        if not any(own in entities or own in lost for own in linked):
            step = next((j for j, own in enumerate(sheet.document.steps) if photo in own.images), None)
            complain(step, "a box has no relation to an entity")
        for j, entity in (entities[own] for own in linked if own in entities):
            if not (box and photo) or v.rotation % 360:
                complain(j, "a box is empty, turned or outside its image")
                if not entity.boxes:  # which is not the same as having none
                    entity.boxes = entity.image_hash = None
            elif entity.boxes and entity.image_hash != sheet.hashes[photo]:
                complain(j, "a box is on a second photo, and an entity's boxes are all on one")
            else:
                entity.boxes, entity.image_hash = [*(entity.boxes or []), box], sheet.hashes[photo]
