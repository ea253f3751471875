"""The settings of the `features` stage."""

from typing import Literal

from pydantic import Field

from stepgraph.storage.pinned import PinnedFile
from stepgraph.validation import Settings


class FeatureSettings(Settings):
    top_k: int = Field(default=50, ge=1, le=576)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    resnet: PinnedFile | None = None


class BackEnds(Settings):
    """A proposer finds boxes; an encoder describes them, and the names that they are matched with."""

    proposer: Literal["owlvit"] = "owlvit"
    encoder: Literal["owlvit"] = "owlvit"
