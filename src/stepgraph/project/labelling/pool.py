"""A data set's documents, as the labelling loop needs them."""

from collections.abc import Iterable
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.curate.align import candidate_images
from stepgraph.curate.keyframes.table import read_keyframes
from stepgraph.labels.store import read_store, store_of
from stepgraph.storage.tables import read_table


def existing_store(dataset: str) -> Path:
    if not (store := store_of(dataset)).with_name("dataset.yaml").is_file():
        raise StepgraphError(f"{store.parent}: no such data set; run this in the project's folder")
    return store


def unlabelled(dataset: str) -> list[Procedure]:
    """Return the unlabelled documents with their predictions, less those whose labels were imported since."""
    imported = read_store(existing_store(dataset))
    if not (table := Path("data", dataset, "predict", "procedures.parquet")).is_file():
        raise StepgraphError(f"{table}: no predictions yet; run `make run DATASET={dataset}`")
    return read_table(table, lambda id_: id_ not in imported)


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


def strangers(dataset: str, ids: Iterable[str]) -> list[str]:
    """Return the ids that the data set's last run did not have, or none if it has not been run."""
    wanted = set(ids)
    return sorted(wanted - {p.id for p in documents(dataset, wanted)}) if _assembled(dataset) else []
