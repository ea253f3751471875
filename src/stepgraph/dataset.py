"""A data set's `dataset.yaml`: its sources, methods and back ends."""

import json
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stepgraph.features.settings import BackEnds
from stepgraph.procedure import Split
from stepgraph.validation import Settings

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]  # it goes into paths and commands
PublicCorpus = Literal["r-fg", "curd", "wikihow-fg", "open-photos"]
BASELINES = {"workflow": ("chain",), "grounding": ("no_box", "constant_box", "zero_shot")}  # always scored


class Selection(Settings):
    """A part of the training split."""

    corpora: list[str] | None = None
    with_images: bool = False
    share: float = Field(default=1, gt=0, le=1)


class Method(BaseModel):
    """A model, and any settings that differ from its section of params.yaml."""

    model_config = ConfigDict(extra="allow")
    model: str
    train_on: Selection | None = None
    against: str | None = None  # the method to compare it with, document by document


class Choice(Settings):
    workflow: str | None = None
    grounding: str | None = None


class Dataset(Settings):
    description: str
    starter_splits: list[Literal[Split, "unlabelled"]]
    sites: list[Name] = []
    saved_pages: dict[Name, str] = {}
    keep_text_only: list[Name] = []
    public_corpora: list[PublicCorpus]
    corpora: dict[Name, str]
    regions: BackEnds
    workflow_methods: dict[Name, Method] = Field(min_length=1)
    grounding_methods: dict[Name, Method] = Field(min_length=1)
    predict_with: Choice

    def methods(self, task: str) -> dict[str, Method]:
        return {"workflow": self.workflow_methods, "grounding": self.grounding_methods}[task]

    def seeds(self, task: str) -> dict[str, list[str]]:
        """Methods that differ in nothing but their seed, under the name of the first."""
        groups: dict[str, list[str]] = {}
        for name, method in self.methods(task).items():
            but_seed = json.dumps(method.model_dump(exclude={"seed", "against"}), sort_keys=True, default=str)
            groups.setdefault(but_seed, []).append(name)
        return {names[0]: names for names in groups.values()}

    @model_validator(mode="after")
    def _choices_exist(self) -> Self:
        for task, method in self.predict_with:
            if method is not None and method not in self.methods(task):
                raise ValueError(f"predict_with.{task}: {method!r} is not among {task}_methods")
        for task, baselines in BASELINES.items():
            for name, own in self.methods(task).items():
                if own.against not in (None, *baselines, *self.methods(task)):
                    raise ValueError(f"{task}_methods.{name}.against: {own.against!r} is not among them")
        return self
