"""The validation documents that a method gets most wrong."""

from collections.abc import Mapping
from typing import Any

from stepgraph.core.procedure import Procedure
from stepgraph.output.predictions.page import Photo, photo, view
from stepgraph.tasks.base import Task

DOCUMENTS, STEPS, WRONG_STEPS, PHOTO_SIDE = 5, 60, 8, 400  # These bound the report's size.


def worst(counts: Mapping[str, Mapping[str, int]], task: Task) -> list[str]:
    """Return the ids of the documents with the most wrong and missing answers."""

    def mistakes(id_: str) -> int:
        document_counts = counts[id_]
        return sum(
            document_counts.get(f"{m}_gold", 0)
            + document_counts.get(f"{m}_predicted", 0)
            - 2 * document_counts.get(f"{m}_hits", 0)
            for m in task.deciding
        )

    return sorted(filter(mistakes, counts), key=lambda id_: (-mistakes(id_), id_))[:DOCUMENTS]


def comparison(gold: Procedure, predicted: Procedure, name: str, task: Task) -> dict[str, Any]:
    """Return the gold and the predicted view of a document, each marking what the other lacks."""
    cut = len(gold.steps) > STEPS
    gold, predicted = (
        procedure.model_copy(update={"steps": procedure.steps[:STEPS]}) for procedure in (gold, predicted)
    )

    def views(photos: Mapping[str, Photo]) -> dict[str, dict[str, Any]]:
        return {
            "Gold": view(gold, f"{name}-gold", photos, predicted),
            "Predicted": view(predicted, f"{name}-predicted", photos, gold),
        }

    steps = (
        pair
        for side in views({}).values()
        for pair in enumerate(side["steps"])
        if task.mistakes_shown_as == "steps"
    )
    wrong = sorted({j for j, step in steps if any(differs for *_, differs in step["pieces"])})
    shown = wrong[:WRONG_STEPS]
    photos = {image: photo(image, PHOTO_SIDE) for j in shown for image in gold.steps[j].images[:1]}
    return {"document": gold, "views": views(photos), "wrong_steps": shown, "cut": cut or shown != wrong}
