"""The settings of the `features` stage, and of the text encoders that both tasks use."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stepgraph.storage.pinned import PinnedFile
from stepgraph.validation import Settings

Checkpoint = Literal["vinvl", "glip"]  # the back ends whose weights the user brings
BackEnd = Literal["owlvit", Checkpoint]
SEEDED = "seeded"

TextEncoder = Literal["minilm", "distilroberta", "bert"]
DEPTHS: dict[TextEncoder, int] = {"minilm": 6, "distilroberta": 6, "bert": 12}


def checked_depths(layers: dict[TextEncoder, int]) -> dict[TextEncoder, int]:
    for encoder, layer in layers.items():
        if not 1 <= layer <= DEPTHS[encoder]:
            raise ValueError(f"{encoder} has layers 1 to {DEPTHS[encoder]}, not {layer}")
    return layers


EncoderLayers = Annotated[dict[TextEncoder, int], Field(min_length=1), AfterValidator(checked_depths)]


class FeatureSettings(Settings):
    top_k: int = Field(default=50, ge=1, le=576)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    resnet: PinnedFile | None = None


class BackEnds(Settings):
    """A proposer finds boxes; an encoder describes them, and the names that they are matched with."""

    proposer: BackEnd = "owlvit"
    encoder: BackEnd = "owlvit"
    weights: str | None = None  # a folder of checkpoints, or "seeded"
    sha256: dict[Checkpoint, str] = {}  # DVC sees only the setting, so this lets it see a changed checkpoint
    tsv: PinnedFile | None = None  # VinVL's own output, in place of running it

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tsv and self.proposer != "vinvl":
            raise ValueError("a TSV holds VinVL's regions, so its proposer must be vinvl")
        return self

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Those that must be loaded."""
        used: list[Checkpoint] = ["glip"] if self.tsv else ["vinvl", "glip"]
        return [name for name in used if name in (self.proposer, self.encoder)]

    @property
    def seeded(self) -> bool:
        return self.weights == SEEDED and bool(self.checkpoints)
