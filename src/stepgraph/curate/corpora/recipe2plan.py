"""The recipes of Recipe2Plan, labelled by Wu and others (2025)."""

import json
from collections.abc import Iterator
from typing import Any

from stepgraph.core.files import read_text
from stepgraph.core.procedure import Procedure, Step
from stepgraph.curate.corpora.pinned import Pinned
from stepgraph.curate.corpora.projection import link
from stepgraph.curate.corpora.public import Corpus

TASKS = "data/cooking.json"
SOURCE = Pinned(
    "WilliamZR/Recipe2Plan",
    "23e62d549c272be1d906419da45e52bd3a34d05f",
    {TASKS: "aed820638c45a4130b622ad8db196bd1e0b24debf44c89d4b1bfda04e422b83b"},
)


def read() -> Iterator[Procedure]:
    # Each task is a pair of recipes, and a recipe is in many tasks.
    recipes = {
        recipe["recipe"]: recipe for task in json.loads(read_text(SOURCE.file(TASKS))) for recipe in task
    }
    return map(parse_recipe, recipes.values())


def parse_recipe(recipe: dict[str, Any]) -> Procedure:
    flows = (
        (i, step["step"]) for step in recipe["steps"] for i in step["prequisites"]
    )  # So it is spelt there.
    return Procedure(
        id=f"recipe2plan/{recipe['recipe']}",
        title=recipe["recipe"].replace("-", " "),
        licence="MIT",
        labelled_by="human",
        steps=link([Step(text=step["text"]) for step in recipe["steps"]], flows),
    )


CORPUS = Corpus(read, [SOURCE])
