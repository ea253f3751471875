"""The settings of each workflow model."""

from pydantic import Field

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


class M3Settings(DecodedSettings):
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    size: int = Field(ge=8, multiple_of=8)
    layers: int = Field(ge=1)
    dropout: float = Field(ge=0, lt=1)


SETTINGS: dict[str, type[Settings]] = {"chain": ChainSettings, "trees": TreeSettings, "m3": M3Settings}
