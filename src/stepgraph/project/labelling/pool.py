"""A data set's documents, as the labelling loop needs them."""

from collections.abc import Iterable
from pathlib import Path

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.procedure import Origins, Procedure
from stepgraph.curate.align import candidate_images
from stepgraph.curate.keyframes.table import read_keyframes
from stepgraph.labels.store import read_store, store_of
from stepgraph.storage.tables import read_table


def existing_store(dataset: str) -> Path:
    if not (store := store_of(dataset)).with_name("dataset.yaml").is_file():
        raise StepgraphError(f"{store.parent}: no such data set; run this in the project's folder")
    return store


def unlabelled(dataset: str) -> list[Procedure]:
    """Return the documents that no person has labelled, with their predictions.

    Where a language model has labelled one, its labels stand as the predictions.
    """
    imported = read_store(existing_store(dataset))
    by_models = {id_ for id_, lines in imported.items() if all(line.labelled_by == "model" for line in lines)}
    if not (table := Path("data", dataset, "predict", "procedures.parquet")).is_file():
        raise StepgraphError(f"{table}: no predictions yet; run `make run DATASET={dataset}`")
    predicted = read_table(table, lambda id_: id_ not in imported or id_ in by_models)
    origins = Origins.model_validate(dict.fromkeys(Origins.model_fields, "predicted"))
    as_predicted = {"labelled_by": None, "labeller": None, "origins": origins}
    return predicted + [
        procedure.model_copy(update=as_predicted)
        for procedure in documents(dataset, by_models - {p.id for p in predicted})
        if procedure.labelled_by == "model"
    ]


def offered_images(dataset: str, procedures: Iterable[Procedure]) -> dict[str, list[str]]:
    """Return each document's images and keyframes, whether or not they were assigned to a step."""
    data, by_id = Path("data", dataset), {p.id: p.all_images for p in procedures}
    keyframes = read_keyframes(data / "keyframes" / "keyframes.parquet")
    frames = {video: [str(frame.path) for frame in video_frames] for video, video_frames in keyframes.items()}
    pages = read_table(data / "filter" / "procedures.parquet", by_id.__contains__)
    return by_id | {page.id: candidate_images(page, frames) for page in pages}


def documents(dataset: str, ids: Iterable[str]) -> list[Procedure]:
    """Return the documents with these ids that the data set's last run had."""
    wanted = set(ids)
    return [p for table in _assembled(dataset) for p in read_table(table, wanted.__contains__)]


def _assembled(dataset: str) -> list[Path]:
    return sorted(Path("data", dataset, "assemble").glob("*.parquet"))


def strangers(dataset: str, ids: Iterable[str], report: OnError) -> set[str]:
    """Report and return the ids that the data set's last run did not have, or none if it has not been run."""
    wanted = set(ids)
    unknown = wanted - {p.id for p in documents(dataset, wanted)} if _assembled(dataset) else set()
    for id_ in sorted(unknown):
        report(StepgraphError(f"{id_}: not in `{dataset}`; to add new documents, give them as its CORPUS"))
    return unknown
