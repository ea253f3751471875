"""A procedure as Label Studio's tasks: its predictions as predictions, and its labels as annotations."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from stepgraph.core.files import replacing
from stepgraph.core.procedure import HELD_OUT, Procedure
from stepgraph.labels.standoff import Layer, image_hash
from stepgraph.labels.tools.studio.sheet import NO_ENTITIES, NO_STEP, NOT_A_STEP, STARS, Project, Sheet
from stepgraph.storage.images import open_image

Json = dict[str, Any]
MODEL = "stepgraph"
PHOTOS, PHOTO_SIDE = "photos", 1600


def tasks_of(
    procedure: Procedure, offered: Sequence[str], root: Path, downloads: Mapping[str, str] | None = None
) -> dict[Project, Json]:
    """Return a procedure's task for each project.

    `offered` has the images to choose among. Copies of them go under `root`, which the server serves.
    """
    offered = list(dict.fromkeys([*offered, *procedure.all_images]))
    local = {image: (downloads or {}).get(image, image) for image in offered}
    hashes = {image: image_hash(local[image]) for image in offered}
    for image, name in hashes.items():
        # The copy is upright and has no EXIF, so that the browser's boxes are in the same frame as ours.
        (upright := open_image(local[image])).thumbnail((PHOTO_SIDE, PHOTO_SIDE))
        with replacing(root / PHOTOS / f"{name}.jpg") as scratch:
            upright.save(scratch, quality=90)
    shown: dict[Project, list[str]] = {"images": offered} if offered else {}
    shown["dependencies"] = []
    shown["boxes" if procedure.all_images else "entities"] = list(dict.fromkeys(procedure.all_images))
    blank = procedure.without_labels().with_media(_relative_to_cwd)
    named = {_relative_to_cwd(image): name for image, name in hashes.items()}
    return {
        project: _task(
            procedure,
            Sheet(project=project, document=blank, photos=list(map(_relative_to_cwd, photos)), hashes=named),
        )
        for project, photos in shown.items()
    }


def _relative_to_cwd(place: str) -> str:
    """Return a path relative to the working directory, so that an export can be imported in another clone."""
    return place.removeprefix(f"{Path.cwd()}/")


def _task(procedure: Procedure, sheet: Sheet) -> Json:
    gold, task = procedure.without_predictions(), dict[str, Any]()
    layers: dict[Layer, list[bool]] = {
        "after": [step.after is not None for step in gold.steps],
        "is_step": [step.is_step is not None for step in gold.steps],
        "entities": [step.entities is not None for step in gold.steps],
        "boxes": [step.has_box_labels for step in gold.steps],
    }
    has_labels = {
        "images": False,  # A record does not say that anyone judged which step a photo shows.
        "dependencies": any(layers["after"] + layers["is_step"]),
    }.get(sheet.project, any(layers["entities"]))
    if has_labels:
        sheet.labelled_by = gold.labelled_by
        sheet.unlabelled = {
            layer: [j for j, is_labelled in enumerate(flags) if not is_labelled]
            for layer, flags in layers.items()
        }
        linked = {end for j, step in enumerate(gold.steps) for i in step.after or [] for end in (i, j)}
        sheet.linked = sorted(j for j in linked if gold.steps[j].is_step is False)
        stars = gold.confidence and [
            _region("confidence", sheet, "rating", rating=round(STARS * gold.confidence))
        ]
        regions = list(_regions(gold, sheet)) or [_region("nothing", sheet, "choices", choices=[NO_ENTITIES])]
        task["annotations"] = [{"result": [*regions, *(stars or [])]}]
    elif procedure.split not in HELD_OUT and (procedure.is_labelled or sheet.project == "images"):
        task["predictions"] = [{"model_version": MODEL, "result": list(_regions(procedure, sheet))}]

    data: Json = {"title": procedure.title or procedure.id, "document": procedure.id}
    if sheet.project == "images":
        data["steps"] = [{"value": _choice(line), "html": escape(line)} for line in sheet.lines]
    else:
        data["text"] = sheet.text
    if sheet.photos:
        data["photos"] = [
            f"/data/local-files/?d={PHOTOS}/{sheet.hashes[photo]}.jpg" for photo in sheet.photos
        ]
    return {"data": data | {"stepgraph": sheet.model_dump_json(exclude_none=True)}, **task}


def _choice(line: str) -> str:
    """Return a line as a choice's value, with its dollar signs replaced.

    Label Studio takes `$5` in a choice's value for a variable. The labeller sees the choice's `html`.
    """
    return line.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def _region(control: str, sheet: Sheet, kind: str, **value: object) -> Json:
    on_photo = control == "box" or sheet.project == "images"
    return {"from_name": control, "to_name": "photo" if on_photo else "text", "type": kind, "value": value}


def _span(id_: str, control: str, sheet: Sheet, start: int, end: int, label: str) -> Json:
    text = sheet.text[start:end]
    return {"id": id_} | _region(control, sheet, "labels", start=start, end=end, text=text, labels=[label])


def _relation(start: str, end: str) -> Json:
    return {"type": "relation", "from_id": start, "to_id": end, "direction": "right"}


def _regions(procedure: Procedure, sheet: Sheet) -> Iterator[Json]:
    if sheet.project == "images":
        for number, photo in enumerate(sheet.photos):
            steps = [_choice(sheet.lines[j]) for j, s in enumerate(sheet.document.steps) if photo in s.images]
            ticked = _region("shows", sheet, "choices", choices=steps or [NO_STEP])
            yield ticked | {"id": f"p{number}", "item_index": number}
    elif sheet.project == "dependencies":
        for j, step in enumerate(procedure.steps):
            label, start = NOT_A_STEP if step.is_step is False else "Step", sheet.line_starts[j]
            yield _span(f"s{j}", "step", sheet, start, start + len(str(j + 1)), label)
        yield from (_relation(f"s{i}", f"s{j}") for j, s in enumerate(procedure.steps) for i in s.after or [])
    else:
        yield from _entities(procedure, sheet)


def _entities(procedure: Procedure, sheet: Sheet) -> Iterator[Json]:
    for j, step in enumerate(procedure.steps):
        for n, entity in enumerate(step.entities or []):
            name, start = f"e{j}-{n}", sheet.start_of(j)
            yield _span(name, "entity", sheet, start + entity.start, start + entity.end, "Entity")
            for k, (x1, y1, x2, y2) in enumerate(entity.boxes or []):
                place = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1}
                value = {key: 100 * share for key, share in place.items()} | {"rectanglelabels": ["Box"]}
                photo = sheet.photos.index(sheet.document.steps[j].images[entity.image or 0])
                box = _region("box", sheet, "rectanglelabels", rotation=0, **value)
                yield box | {"id": f"{name}-{k}", "item_index": photo}
                yield _relation(name, f"{name}-{k}")
