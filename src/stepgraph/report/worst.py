"""The validation documents that a method gets most wrong."""

from collections.abc import Mapping
from typing import Any

from stepgraph.procedure import Procedure
from stepgraph.views.page import photo, view

DOCUMENTS, STEPS, PHOTOS, PHOTO_SIDE = 5, 60, 16, 400  # these bound the report's size
MEASURES = {"workflow": ("edge",), "grounding": ("span", "gmper")}


def worst(counts: Mapping[str, Mapping[str, int]], task: str) -> list[str]:
    """The ids with the most wrong and missing answers."""

    def mistakes(id_: str) -> int:
        own = counts[id_]
        return sum(
            own.get(f"{m}_gold", 0) + own.get(f"{m}_predicted", 0) - 2 * own.get(f"{m}_hits", 0)
            for m in MEASURES[task]
        )

    return sorted(filter(mistakes, counts), key=lambda id_: (-mistakes(id_), id_))[:DOCUMENTS]


def comparison(gold: Procedure, predicted: Procedure, name: str, task: str) -> dict[str, Any]:
    """Two views, each with what the other lacks marked."""
    cut = len(gold.steps) > STEPS
    gold, predicted = (own.model_copy(update={"steps": own.steps[:STEPS]}) for own in (gold, predicted))
    shown = list(dict.fromkeys(step.images[0] for step in gold.steps if step.images))[:PHOTOS]
    photos = {image: photo(image, PHOTO_SIDE) for image in shown if task == "grounding"}
    views = {
        "Gold": view(gold, f"{name}-gold", photos, predicted),
        "Predicted": view(predicted, f"{name}-predicted", photos, gold),
    }
    wrong = {
        j
        for own in views.values()
        for j, step in enumerate(own["steps"])
        if any(differs for *_, differs in step["pieces"])
    }
    return {"document": gold, "views": views, "wrong_steps": sorted(wrong), "cut": cut}
