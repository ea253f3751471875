"""The settings of each grounding model."""

from pydantic import Field

from stepgraph.validation import Settings


class SeqGmperSettings(Settings):
    seed: int = Field(ge=0, lt=2**32)
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    encoder_learning_rate: float = Field(ge=0)
    size: int = Field(ge=8, multiple_of=8)
    dropout: float = Field(ge=0, lt=1)
    tsff: bool
    vsff: bool
    groundable_threshold: float = Field(ge=0, le=1)


SETTINGS: dict[str, type[Settings]] = {"seqgmper": SeqGmperSettings}
