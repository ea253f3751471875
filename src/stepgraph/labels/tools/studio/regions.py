"""Conversion of one annotation's regions and relations to labels. Faulty ones are reported and left out."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import networkx as nx
from pydantic import BaseModel

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.labels.standoff import EntityLabel, Labels, blank_labels
from stepgraph.labels.tools.studio.sheet import NO_ENTITIES, NO_STEP, NOT_A_STEP, STARS, Sheet
from stepgraph.labels.tools.submissions import box_inside, from_utf16, is_same_text, trimmed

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


def read_regions(regions: Sequence[Region], sheet: Sheet, where: str, report: OnError) -> Labels:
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
    for relation in (region for region in regions if region.type == "relation"):
        yield from [(relation.from_id, relation.to_id)] * (relation.direction != "left")
        yield from [(relation.to_id, relation.from_id)] * (relation.direction != "right")


def _images(regions: Sequence[Region], sheet: Sheet, labels: Labels, complain: Complain) -> None:
    answered = {_photo(region, sheet) for region in regions if region.value.choices}
    # Version 1 had no way to tick "No step", so there only a wholly empty task counts as unfinished.
    unanswered = [n for n, photo in enumerate(sheet.photos, 1) if photo not in answered]
    if unanswered and (sheet.format_version > 1 or not (regions or sheet.unlabelled)):
        return complain(None, f"an annotation has nothing ticked for photo {unanswered[0]}")
    shown = set()
    for region in regions:
        for choice in (choice for choice in region.value.choices if choice != NO_STEP):
            number, photo = re.match(r"\d{1,3}", choice), _photo(region, sheet)
            if photo and number and 0 < int(number[0]) <= len(labels.steps):
                shown.add((int(number[0]) - 1, photo))
            else:
                complain(None, f"the choice {choice[:40]!r} is for no step or photo of the task")
    labels.offered = [sheet.hashes[photo] for photo in sheet.photos]
    for j, step in enumerate(labels.steps):
        step.images = [sheet.hashes[photo] for photo in sheet.photos if (j, photo) in shown]


def _span(value: Value, sheet: Sheet) -> tuple[int, int] | None:
    """Return a span's offsets in characters, or None if it does not fit the text.

    The span's text shows whether it was counted in characters or in UTF-16 units.
    """
    for start, end in [
        (value.start, value.end),
        (from_utf16(sheet.text, offset) for offset in (value.start, value.end)),
    ]:
        covered = sheet.text[start:end]
        # Label Studio quotes a line break as a backslash and an n.
        forms = covered, covered.replace("\n", "\\n")
        agrees = value.text is None or any(is_same_text(str(value.text), form) for form in forms)
        if 0 <= start < end <= len(sheet.text) and agrees:
            return trimmed(sheet.text, start, end)
    return None


def _dependencies(regions: Sequence[Region], sheet: Sheet, labels: Labels, complain: Complain) -> None:
    marks, not_steps = {}, set()
    for region in (region for region in regions if region.type == "labels"):
        if span := _span(region.value, sheet):
            marks[region.id] = sheet.step_at(span[0])
            not_steps |= {marks[region.id]} if NOT_A_STEP in region.value.labels else set()
        else:
            complain(sheet.step_at(region.value.start), "a mark does not fit the text")
    if not marks:
        return complain(None, "an annotation has no line marked as a step or as not a step")
    graph = nx.DiGraph((marks[a], marks[b]) for a, b in _relations(regions) if a in marks and b in marks)
    backward = sorted(edge for edge in graph.edges if edge[0] >= edge[1])
    for i, j in backward:
        fault = "closes a cycle" if nx.has_path(graph, j, i) else "points backward"
        complain(j, f"the edge from steps[{i}] {fault}")
    graph.remove_edges_from(backward)
    for j in sorted(not_steps.intersection(graph).difference(sheet.linked)):
        _link_past(graph, j)
    for j, step in enumerate(labels.steps):
        after = sorted(graph.pred.get(j, []))
        step.after = after if after or j not in sheet.unlabelled.get("after", []) else None
        step.is_step = False if j in not_steps else None if j in sheet.unlabelled.get("is_step", []) else True


def _link_past(graph: nx.DiGraph, line: int) -> None:
    """Remove a line that is not a step from the graph, and link its predecessors to its successors."""
    pairs = list(product(sorted(graph.pred[line], reverse=True), sorted(graph.succ[line])))
    graph.remove_node(line)
    for i, j in pairs:
        if not nx.has_path(graph, i, j):
            graph.add_edge(i, j)


def _entities(regions: Sequence[Region], sheet: Sheet, labels: Labels, complain: Complain) -> None:
    # Version 1 sent a document that is labelled as having no entities as an empty annotation.
    sent_empty = sheet.format_version == 1 and sheet.unlabelled
    if not (
        sent_empty
        or any(region.type == "labels" or NO_ENTITIES in region.value.choices for region in regions)
    ):
        return complain(None, f"an annotation has no entity marked, and no tick at `{NO_ENTITIES}`")
    spans: dict[tuple[int, int, int], EntityLabel] = {}
    by_id, lost = {}, set()
    for region in (region for region in regions if region.type == "labels"):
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
    links, unsure = nx.Graph(_relations(regions)), list[EntityLabel]()
    for region in (region for region in regions if region.type == "rectanglelabels"):
        v, photo, linked = region.value, _photo(region, sheet), list(links.adj.get(region.id, []))
        box = box_inside(*(percent / 100 for percent in (v.x, v.y, v.x + v.width, v.y + v.height)))
        if not any(id_ in entities or id_ in lost for id_ in linked):
            steps = [j for j, step in enumerate(sheet.document.steps) if photo in step.images]
            complain(steps[0] if steps else None, "a box has no relation to an entity")
            unsure += [entity for j, entity in entities.values() if j in steps]
        for j, entity in (entities[id_] for id_ in linked if id_ in entities):
            if not (box and photo) or v.rotation % 360:
                complain(j, "a box is empty, turned or outside its image")
                unsure.append(entity)
            elif entity.boxes and entity.image_hash != sheet.hashes[photo]:
                complain(j, "a box is on a second photo, and an entity's boxes are all on one")
            else:
                entity.boxes, entity.image_hash = [*(entity.boxes or []), box], sheet.hashes[photo]
    for entity in (entity for entity in unsure if not entity.boxes):
        # A lost box may have been this entity's, so it is not known to have none.
        entity.boxes = entity.image_hash = None
