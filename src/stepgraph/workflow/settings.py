"""The settings of each workflow model."""

from typing import Literal, Self

from pydantic import Field, model_validator

from stepgraph.features.settings import EncoderLayers, checked_depths
from stepgraph.storage.pinned import PinnedFile
from stepgraph.validation import Settings


class ChainSettings(Settings):
    pass


class DecodedSettings(Settings):
    seed: int = Field(ge=0, lt=2**32)
    threshold: float = Field(ge=0, le=1)
    consumer_threshold: float = Field(ge=0, le=1)


class TreeSettings(DecodedSettings):
    trees: int = Field(ge=1)
    depth: int = Field(ge=1)
    learning_rate: float = Field(gt=0)


class SvmSettings(DecodedSettings):
    pairs: int = Field(ge=2)
    cost: float = Field(gt=0)


class NeuralSettings(DecodedSettings):
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    size: int = Field(ge=8, multiple_of=8)
    dropout: float = Field(ge=0, lt=1)


class BertSettings(NeuralSettings):
    encoder: Literal["minilm", "bert"]  # both have BERT's two segments
    encoder_layers: int
    encoder_learning_rate: float = Field(ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        checked_depths({self.encoder: self.encoder_layers})
        return self


class PairwiseSettings(NeuralSettings):
    pairs: int = Field(ge=2)


class BertPairwiseSettings(PairwiseSettings, BertSettings):
    pass


class PointerSettings(NeuralSettings):
    layers: int = Field(ge=1)


class M3Settings(PointerSettings):
    glove: PinnedFile | None = None


class M4Settings(PointerSettings, BertSettings):
    pass


class TrackerSettings(NeuralSettings):
    encoders: EncoderLayers
    networks: int = Field(ge=1)
    weight_decay: float = Field(ge=0)
    merge: float = Field(ge=0, le=1)
    images: bool
    not_step_threshold: float = Field(ge=0, le=1)


SETTINGS: dict[str, type[Settings]] = {
    "chain": ChainSettings,
    "trees": TreeSettings,
    "tracker": TrackerSettings,
    "t1": SvmSettings,
    "t2": BertPairwiseSettings,
    "t3": M3Settings,
    "i1": SvmSettings,
    "i2": PairwiseSettings,
    "i3": PointerSettings,
    "m1": SvmSettings,
    "m2": BertPairwiseSettings,
    "m3": M3Settings,
    "m4": M4Settings,
}
