"""Labels to and from the files of each tool."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from stepgraph.errors import StepgraphError
from stepgraph.labelling import brat, voc
from stepgraph.labelling.studio import results, tasks
from stepgraph.labelling.submissions import Report, Submission, on_one_line
from stepgraph.labels.standoff import detach, image_hash
from stepgraph.procedure import Procedure
from stepgraph.storage.files import write_text

Tool = Literal["label-studio", "brat", "voc"]


def read_files(path: Path, tool: Tool, report: Report) -> Iterator[Submission]:
    if tool == "label-studio":
        return results.read_exports(path, report)
    if tool == "voc":
        return map(_submission, voc.read_folder(path, report))
    return (_submission(own.procedure) for own in brat.read_folder(path, report))


def _submission(procedure: Procedure) -> Submission:
    hashes = {image: image_hash(image) for image in procedure.all_images}
    labels = detach(procedure, hashes.__getitem__)
    for step in labels.steps:
        step.images = None  # a file's name puts a photo on its step, and no labeller judged that
    return Submission(procedure.without_labels(), labels, hashes)


def write_files(
    procedures: Sequence[Procedure], folder: Path, tool: Tool, files: Mapping[str, str]
) -> Counter[str]:
    """`files` has a local copy of each image. Returns what the format cannot hold, with how much of each."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise StepgraphError(f"{folder}: is there already, and may hold someone's work; name a new folder")
    if tool == "label-studio":
        made = [own for p in procedures for own in tasks.tasks_of(p, [], folder, files).items()]
        for project in dict(made):
            own = [task for name, task in made if name == project]
            write_text(folder / f"{project}.json", json.dumps(own, ensure_ascii=False, indent=1))
            write_text(folder / f"{project}.xml", tasks.interface(project))
    else:
        for procedure in filter(_fits_lines, procedures):
            if tool == "voc":
                voc.write_document(procedure.with_images(files.__getitem__), folder)
            else:
                brat.write_document(procedure, folder)
        write_text(folder / "annotation.conf", brat.CONFIGURATION)
    return +Counter(dict(_losses(procedures, tool)))


def _fits_lines(procedure: Procedure) -> bool:
    return all(step.text.strip() for step in procedure.steps) and len(brat.name_of(procedure.id)) < 230


def _losses(procedures: Sequence[Procedure], tool: Tool) -> Iterable[tuple[str, int]]:
    steps = [step for procedure in procedures for step in procedure.steps]
    entities = [entity for step in steps for entity in step.entities or []]
    yield (
        "scores of predictions",
        sum(bool(s.after_scores) for s in steps) + sum(bool(e.box_scores) for e in entities),
    )
    if tool == "label-studio":
        return
    yield (
        "documents with an empty step or a very long id, which are left out",
        sum(not _fits_lines(p) for p in procedures),
    )
    yield "dependencies", sum(len(step.after or []) for step in steps)
    yield "marks of `not a step`", sum(step.is_step is False for step in steps)
    yield "line breaks in a step, which become spaces", sum(on_one_line(s.text) != s.text for s in steps)
    yield "unlabelled steps, which read back as having no entity", sum(s.entities is None for s in steps)
    yield (
        "marks of what is only predicted; have it checked before you import it",
        sum(p != p.without_predictions() for p in procedures),
    )
    described = {"title", "url", "licence", "ingredients", "split", "labelled_by", "labeller", "confidence"}
    yield (
        "documents' titles, splits, licences and other fields",
        sum(any(getattr(p, name) for name in described) for p in procedures),
    )
    boxes = sum(len(entity.boxes or []) for entity in entities)
    if tool == "brat":
        yield "photos", sum(len(step.images) for step in steps)
        yield "boxes", boxes
    else:
        yield "boxes' fractions of a pixel", boxes
