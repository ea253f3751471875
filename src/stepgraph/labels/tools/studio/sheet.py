"""What a task shows. It is stored in the task, so that an export can be read without the data set."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from stepgraph.core.procedure import Procedure
from stepgraph.labels.standoff import Layer
from stepgraph.labels.tools.submissions import on_one_line

Project = Literal["images", "dependencies", "entities", "boxes"]
NOT_A_STEP = "Not a step"
NO_STEP, NO_ENTITIES = "No step", "No entities"
STARS = 5
ASKED: dict[Project, list[Layer]] = {
    "images": ["images"],
    "dependencies": ["is_step", "after"],
    "entities": ["entities", "boxes"],
    "boxes": ["entities", "boxes"],
}


class Sheet(BaseModel):
    format_version: Literal[1, 2] = 2  # From version 2, the labeller ticks "No step" and "No entities".
    project: Project
    document: Procedure  # with no labels
    photos: list[str]  # in the order shown
    hashes: dict[str, str]  # of every image
    labelled_by: Literal["human", "model"] | None = None  # of labels that were sent with it
    unlabelled: dict[Layer, list[int]] = {}  # the steps that those labels left open
    linked: list[int] = []  # the lines that those labels gave edges to, though they are not steps

    @model_validator(mode="after")
    def _all_hashed(self) -> Self:
        if not self.hashes.keys() >= {*self.photos, *self.document.all_images}:
            raise ValueError("an image has no hash")
        return self

    @cached_property
    def lines(self) -> list[str]:
        lines = []
        for j, step in enumerate(self.document.steps):
            shown = [str(self.photos.index(image) + 1) for image in step.images if self.project == "boxes"]
            lines.append(f"{j + 1}. {on_one_line(step.text)}" + f"  [photo {', '.join(shown)}]" * bool(shown))
        return lines

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def start_of(self, step: int) -> int:
        """Return the offset at which a step's text starts, after its number."""
        return self.line_starts[step] + len(f"{step + 1}. ")

    def step_at(self, offset: int) -> int:
        return max(bisect_right(self.line_starts, offset) - 1, 0)
