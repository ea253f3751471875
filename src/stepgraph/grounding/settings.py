"""The settings of each grounding model."""

from typing import Literal, Self

from pydantic import Field, model_validator

from stepgraph.validation import Settings

Encoder = Literal["minilm", "distilroberta", "bert"]
DEPTHS: dict[Encoder, int] = {"minilm": 6, "distilroberta": 6, "bert": 12}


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
    encoders: dict[Encoder, int] = Field(min_length=1)
    size: int = Field(ge=8, multiple_of=8)
    candidates: int = Field(ge=1)
    networks: int = Field(ge=1)
    box_epochs: int = Field(ge=1)
    weight_decay: float = Field(ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for encoder, layers in self.encoders.items():
            if not 1 <= layers <= DEPTHS[encoder]:
                raise ValueError(f"{encoder} has layers 1 to {DEPTHS[encoder]}, not {layers}")
        return self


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
