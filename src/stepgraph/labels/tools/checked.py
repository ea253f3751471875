"""Detection of which BRAT and VOC files someone worked on. The rest keep the origin that they had."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from stepgraph.core.console import say
from stepgraph.core.files import digest
from stepgraph.core.procedure import Origin, Origins, Procedure
from stepgraph.labels.standoff import HASH_LENGTH, Labels, Source, detach, image_hash
from stepgraph.labels.tools.brat import Document
from stepgraph.labels.tools.record import Record
from stepgraph.labels.tools.submissions import Submission


def submissions_of(documents: Iterable[Document], folder: Path, checked: bool) -> Iterator[Submission]:
    """Yield a submission for each document. `checked` says that someone has looked at every file."""
    texts = photos = 0
    for document in documents:
        yield (submission := _submission(document, checked))
        texts += bool(document.record) and not submission.labels.layers
        photos += sum(
            any(e.boxes is not None for e in step.entities or []) and not label.holds("boxes")
            for step, label in zip(document.procedure.steps, submission.labels.steps, strict=True)
        )
    if texts or photos:
        say(
            f"{folder}: what nobody has worked on adds no labels (documents: {texts}, photos: {photos}); "
            "if someone has checked them, give --checked"
        )


def _submission(document: Document, checked: bool) -> Submission:
    procedure, record = document.procedure, document.record
    originals = {photo.written: photo.original for photo in record.photos.values()} if record else {}
    hashes = {image: originals.get(hash_ := image_hash(image), hash_) for image in procedure.all_images}
    labels = detach(procedure, hashes.__getitem__)
    for step in labels.steps:
        step.images = None  # The file's name puts a photo on its step, so no labeller judged that.
    labels.source = Source(key=digest(str(document.path.resolve()))[:HASH_LENGTH])
    if record and "model" in record.origins.values():
        labels.labelled_by = "human"  # This changes below if some of the model's labels are untouched.
    if checked or not record:
        return Submission(procedure.without_labels(), labels, hashes)
    _keep_work(labels, document, record)
    procedure = procedure.model_copy(deep=True)
    return Submission(_predictions(procedure, labels, record), labels, hashes)


def _keep_work(labels: Labels, document: Document, record: Record) -> None:
    """Remove from `labels` the predictions that nobody worked on, and set who made the rest.

    Work on a photo also confirms its step's spans, since its boxes mean nothing without them.
    """
    exported = set(record.spans.values())
    has_ann_file = document.procedure.is_labelled  # The .ann file may have been removed.
    edited = has_ann_file and exported != {(j, e.start, e.end) for j, e in document.spans.values()}
    untouched = set[Origin | None]()  # the origins of the labels that came back unchanged
    for j, (step, label) in enumerate(zip(document.procedure.steps, labels.steps, strict=True)):
        checked_images = {image for image in step.images if image in document.checked_photos}
        if not (edited or checked_images):
            if record.origins.get("entities") == "predicted" or j in record.unlabelled:
                label.entities = None
                continue
            untouched.add(record.origins.get("entities"))
        for entity, entity_label in zip(step.entities or [], label.entities or [], strict=True):
            if entity_label.boxes is None or step.images[entity.image or 0] in checked_images:
                continue
            is_new = (j, entity_label.start, entity_label.end) not in exported
            if record.origins.get("boxes") == "predicted" or (is_new and not entity_label.boxes):
                entity_label.boxes = entity_label.image_hash = None
            else:
                untouched.add(record.origins.get("boxes"))
    if "model" in untouched:
        labels.labelled_by = "model"
    if not (edited or document.checked_photos):
        labels.labeller = record.labeller


def _predictions(procedure: Procedure, labels: Labels, record: Record) -> Procedure:
    """Return the document with only those predicted layers of which nobody has labelled any part."""
    predicted = {layer for layer, origin in record.origins.items() if origin == "predicted"} - set(
        labels.layers
    )
    if "boxes" not in predicted or not procedure.all_images:
        predicted -= {"boxes"}
        procedure = procedure.without_labels(keep_spans=bool(predicted))
    for j, (step, label) in enumerate(zip(procedure.steps, labels.steps, strict=True)):
        if label.entities is None and ("entities" not in predicted or j in record.unlabelled):
            step.entities = None
    # Labels, if there are any, take the place of these spans and give their own origin.
    origins = (
        Origins(entities="predicted", boxes="predicted" if "boxes" in predicted else None)
        if predicted
        else None
    )
    return procedure.model_copy(update={"origins": origins})
