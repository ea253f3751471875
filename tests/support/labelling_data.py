"""A data set as a run leaves it, with made-up predictions in place of a trained model's."""

from helpers import document, mention
from PIL import Image

from stepgraph.core.procedure import Origins, Step
from stepgraph.curate.keyframes.table import write_keyframes
from stepgraph.labels.reconcile import reconcile
from stepgraph.labels.store import editing_store
from stepgraph.storage.tables import write_table

TEXTS = ["Crack an egg into a $5 pan.", "Fresh is best <3 & <b>cheap</b>.", "Wash the apple.", "Serve both."]
EGG, PAN, APPLE = (0.1, 0.2, 0.4, 0.6), (0.5, 0.2, 0.9, 0.8), (0.2, 0.2, 0.6, 0.6)


def predicted(folder, id_="example.org/egg?n=1", split="train"):
    """A chain of four lines. The first and the third have a photo."""
    photos = [str(folder / f"{colour}.jpg") for colour in ("orange", "green")]
    for photo, colour in zip(photos, ("orange", "green"), strict=True):
        Image.new("RGB", (400, 300), colour).save(photo)
    found = [{"egg": [EGG], "pan": [PAN]}, {}, {"apple": [APPLE]}, {}]
    steps = [
        Step(
            text=text,
            images={0: photos[:1], 2: photos[1:]}.get(j, []),
            is_step=True,
            after=[j - 1] if j else [],
            entities=[mention(text, name, boxes=boxes) for name, boxes in found[j].items()],
        )
        for j, text in enumerate(TEXTS)
    ]
    origins = Origins(**dict.fromkeys(Origins.model_fields, "predicted"))
    return document(*steps, id=id_, title="A $2 breakfast", split=split, origins=origins)


def data_set(project, name, procedures):
    """Write a data set's files, and return the path of its label store."""
    (store := project / "datasets" / name / "labels.jsonl").parent.mkdir(parents=True)
    store.with_name("dataset.yaml").touch()
    data, blank = project / "data" / name, [procedure.without_labels() for procedure in procedures]
    write_table(procedures, data / "predict/procedures.parquet")
    write_table(blank, data / "filter/procedures.parquet")
    write_table(blank, data / "assemble/unlabelled.parquet")
    write_keyframes({}, data / "keyframes/keyframes.parquet")
    return store


def add_to_store(path, submissions):
    """Store the submissions as an import does, and return how many were new."""
    with editing_store(path) as store:
        return reconcile(store, submissions, [], None)[0]
