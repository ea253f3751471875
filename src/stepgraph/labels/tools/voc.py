"""LabelImg's Pascal VOC files, beside BRAT's: NAME-3.jpg is the third step's photo, with NAME-3.xml."""

import math
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from lxml import etree
from lxml.builder import E

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import digest, naming, write_bytes
from stepgraph.core.folders import visible_files
from stepgraph.core.markdown import one_line
from stepgraph.core.procedure import Box, Entity, Procedure
from stepgraph.core.words import fold
from stepgraph.labels.standoff import HASH_LENGTH, image_hash
from stepgraph.labels.tools import brat
from stepgraph.labels.tools.photos import MISNAMED, step_photos
from stepgraph.labels.tools.record import Photo, boxes_hash, record_of
from stepgraph.labels.tools.submissions import box_inside
from stepgraph.storage.images import read_image
from stepgraph.storage.metadata import for_labelling

CORNERS = ("xmin", "ymin", "xmax", "ymax")
_PARSER = etree.XMLParser(resolve_entities=False)


def write_document(procedure: Procedure, folder: Path) -> None:
    record = record_of(procedure)
    ids = {place: id_ for id_, place in record.spans.items()}
    for j, step in enumerate(procedure.steps):
        for k, image in enumerate(step.images):
            stem = f"{brat.name_of(procedure.id)}-{_number_of(j, k + 1)}"
            content, suffix, size = for_labelling(Path(image))
            write_bytes(folder / (name := stem + suffix), content)
            photo = Photo(original=image_hash(image), written=digest(content)[:HASH_LENGTH])
            record.photos[_number_of(j, k + 1)] = photo
            if not step.has_box_labels:
                continue
            boxes = [
                (f"{ids[j, entity.start, entity.end]} {one_line(entity.text)}", _pixels(box, *size))
                for entity in step.entities or []
                for box in (entity.boxes or [] if (entity.image or 0) == k else [])
            ]
            photo.boxes = boxes_hash((one_line(label), corners) for label, corners in boxes)
            objects = [
                E.object(
                    *(E.name(label), E.pose("Unspecified"), E.truncated("0"), E.difficult("0")),
                    E.bndbox(*map(E, CORNERS, map(str, corners))),
                )
                for label, corners in boxes
            ]
            shape = E.size(E.width(str(size[0])), E.height(str(size[1])), E.depth("3"))
            root = E.annotation(E.filename(name), shape, *objects)
            write_bytes(folder / f"{stem}.xml", etree.tostring(root, encoding="utf-8", pretty_print=True))
    brat.write_document(procedure, folder, record)


def _number_of(step: int, photo: int) -> str:
    return f"{step + 1}" + f".{photo}" * (photo > 1)


def _pixels(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    x1, y1 = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return x1, y1, max(round(box[2] * width), x1 + 1), max(round(box[3] * height), y1 + 1)


def read_folder(folder: Path, report: OnError) -> Iterator[brat.Document]:
    files = visible_files(folder, report)
    photos = step_photos(files, report)
    illustrated = {photo.text for photo in photos}
    documents = {found.path: found for found in brat.read_documents(folder, files, report, illustrated)}
    for (text, j), group in groupby(photos, lambda photo: (photo.text, photo.step)):
        if not (document := documents.get(text)) or not 0 <= j < len(document.procedure.steps):
            for photo in group:
                report(StepgraphError(f"{photo.path}: {MISNAMED}"))
            continue
        step, unsure = document.procedure.steps[j], list[Entity]()
        for photo in group:
            step.images.append(str(photo.path.resolve()))
            if photo.xml:
                try:
                    unsure += _add_boxes(document, j, photo.number, photo.xml, report)
                except StepgraphError as error:
                    report(StepgraphError(f"{document.procedure.id}, steps[{j}]: {error}"))
                    unsure += step.entities or []
        for entity in (entity for entity in unsure if not entity.boxes):
            entity.boxes = None  # Its box was lost, which is not the same as having none.
    return iter(documents.values())


def _read_xml(xml: Path) -> etree._Element:
    try:
        with naming(xml):
            if xml.stat().st_size > brat.MAX_BYTES:
                raise StepgraphError(f"{xml}: is over {brat.MAX_BYTES:,} bytes")
            root = etree.fromstring(xml.read_bytes().lstrip(), _PARSER)
    except etree.XMLSyntaxError as error:
        raise StepgraphError(f"{xml}: not well-formed XML ({error.msg})") from None
    if root.tag != "annotation":
        raise StepgraphError(f"{xml}: not Pascal VOC, whose root is <annotation>")
    return root


def _add_boxes(document: brat.Document, j: int, k: int, xml: Path, report: OnError) -> list[Entity]:
    """Add a VOC file's boxes to step `j`'s last image, whose photo number is `k`.

    Return the entities that may have lost a box.
    """
    step, root, unsure = document.procedure.steps[j], _read_xml(xml), list[Entity]()
    size, image = (_number(root, "size/width"), _number(root, "size/height")), len(step.images) - 1
    width, height, orientation = _frame(step.images[image], size)
    objects = [
        (one_line(item.findtext("name") or ""), [_number(item, f"bndbox/{corner}") for corner in CORNERS])
        for item in root.iterfind("object")
    ]
    exported = document.record.photos.get(_number_of(j, k)) if document.record else None
    untouched = exported and exported.boxes == boxes_hash(objects) and root.get("verified") != "yes"
    if not untouched:
        document.checked_photos.add(step.images[image])
    for entity in step.entities or []:
        entity.boxes = entity.boxes or []
    for name, (x1, y1, x2, y2) in objects:
        box = box_inside(x1 / width, y1 / height, x2 / width, y2 / height)
        if not (named := _named(document, j, name)):
            if untouched:
                continue  # Its span was deleted in BRAT, and nobody drew this box.
            cause = "is for no entity of this step; name it by a span's text, or by its id in the .ann file"
            unsure += step.entities or []
        elif not box:
            cause, unsure = "is empty or outside its image", unsure + named
        elif any(entity.boxes and (entity.image or 0) != image for entity in named):
            cause = "is on a second photo, and an entity's boxes are all on one"
        else:
            for entity in named:
                entity.boxes, entity.image = (
                    [*(entity.boxes or []), _upright(box, orientation)],
                    image or None,
                )
            continue
        report(StepgraphError(f"{xml}: {document.procedure.id}, steps[{j}]: the box {name!r} {cause}"))
    return unsure


def _named(document: brat.Document, j: int, name: str) -> list[Entity]:
    """Return the entities of step `j` that a box's name refers to.

    BRAT gives a deleted span's id to the next new span, so an id counts only where the words agree.
    """
    step, (id_, _, words) = document.procedure.steps[j], name.partition(" ")
    entities = step.entities or []

    def with_text(text: str) -> list[Entity]:
        return [entity for entity in entities if fold(one_line(entity.text)) == fold(text)]

    exported_step, start, end = (document.record.spans if document.record else {}).get(id_, (None, 0, 0))
    # The box belongs to whichever entity now marks the exported span.
    if exported_step == j and words == one_line(step.text[start:end]):
        overlapping = [entity for entity in entities if entity.start < end and start < entity.end]
        exact = [entity for entity in overlapping if (entity.start, entity.end) == (start, end)]
        return exact or (overlapping if len(overlapping) == 1 else [])
    current_step, entity = document.spans.get(id_, (None, None))
    if entity and current_step == j and (not words or entity in with_text(words)):
        return [entity]
    return with_text(name) or (with_text(words) if re.fullmatch(r"T\d+", id_) else [])


def _number(parent: etree._Element, path: str) -> float:
    try:
        return float(parent.findtext(path) or "")
    except ValueError:
        return math.nan


def _frame(image: str, stated: tuple[float, float]) -> tuple[float, float, int]:
    """Return the size that the boxes were drawn in, and the EXIF orientation still to be applied to them.

    Some tools show a photo as it is stored, on its side. The size that they state reveals this.
    """
    decoded = read_image(image)
    (width, height), orientation = decoded.size, decoded.orientation
    if not (stated[0] > 0 and stated[1] > 0):
        return width, height, 1
    if math.isclose(stated[0] / stated[1], width / height, rel_tol=0.02):
        return *stated, 1
    if orientation in (5, 6, 7, 8) and math.isclose(stated[0] / stated[1], height / width, rel_tol=0.02):
        return *stated, orientation
    raise StepgraphError(
        f"{image}: is {width} by {height}, and its boxes are for {stated[0]:g} by {stated[1]:g}"
    )


def _upright(box: Box, orientation: int) -> Box:
    x1, y1, x2, y2 = box
    left, top, right, bottom = (round(1 - value, 6) for value in (x2, y2, x1, y1))
    turned = {
        5: (y1, x1, y2, x2),
        6: (top, x1, bottom, x2),
        7: (top, left, bottom, right),
        8: (y1, left, y2, right),
    }
    return turned.get(orientation, box)
