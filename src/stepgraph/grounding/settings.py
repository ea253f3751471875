"""The settings of each grounding model."""

from typing import Literal

from pydantic import Field

from stepgraph.features.settings import EncoderLayers
from stepgraph.validation import Settings


class NeuralSettings(Settings):
    seed: int = Field(ge=0, lt=2**32)
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    dropout: float = Field(ge=0, lt=1)


class TaggerSettings(NeuralSettings):
    encoder: Literal["minilm", "bert"] = "minilm"
    encoder_learning_rate: float = Field(ge=0)


class EvgSettings(TaggerSettings):
    size: int = Field(ge=8, multiple_of=8)
    regions: int = Field(ge=1)


class SeqGmperSettings(NeuralSettings):
    encoder: Literal["minilm", "bert", "glip"] = "minilm"
    encoder_learning_rate: float = Field(ge=0)
    size: int = Field(ge=8, multiple_of=8)
    regions: int | None = Field(default=None, ge=1)
    tsff: bool
    vsff: bool
    groundable_threshold: float = Field(ge=0, le=1)


class PaperSettings(SeqGmperSettings):
    regions: int = Field(ge=1)


class RankerSettings(NeuralSettings):
    encoders: EncoderLayers
    size: int = Field(ge=8, multiple_of=8)
    candidates: int = Field(ge=1)
    networks: int = Field(ge=1)
    box_epochs: int = Field(ge=1)
    weight_decay: float = Field(ge=0)


SETTINGS: dict[str, type[Settings]] = {
    "ranker": RankerSettings,
    "seqgmper": SeqGmperSettings,
    "seqgmper_paper": PaperSettings,
    "bilstm_crf": TaggerSettings,
    "bert": TaggerSettings,
    "bert_crf": TaggerSettings,
    "evg": EvgSettings,
}
ASK_BY_NAME = ("ranker", "seqgmper", "zero_shot")  # they need OWL-ViT's logit for an entity's name
