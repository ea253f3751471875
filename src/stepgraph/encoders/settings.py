"""The settings of the `features` stage, and of the text encoders that both tasks use."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from stepgraph.compute.devices import has_bfloat16
from stepgraph.core.validation import Settings
from stepgraph.storage.pinned import PinnedFile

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


def precision(settings: FeatureSettings) -> str:
    """Return the precision that the settings stand for on this process's device."""
    if settings.precision != "auto":
        return settings.precision
    return "bfloat16" if has_bfloat16() else "float32"


class BackEnds(Settings):
    """The choice of back ends.

    A proposer finds boxes, and an encoder describes them and the names that they are matched with.
    """

    proposer: str = "owlvit"
    encoder: str = "owlvit"
    weights: str | None = None  # a folder of checkpoints, or "seeded"
    sha256: dict[str, str] = {}  # DVC sees only the setting, so this lets it see a changed checkpoint
    tsv: PinnedFile | None = None  # VinVL's own output, in place of running it
    options: dict[str, dict[str, Any]] = {}  # each back end's own settings, by its name

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tsv and self.proposer != "vinvl":
            raise ValueError("a TSV holds VinVL's regions, so its proposer must be vinvl")
        return self
