"""The settings of the `filter`, `align` and `assemble` stages."""

from pydantic import Field

from stepgraph.validation import Settings


class FilterSettings(Settings):
    language: str = Field(pattern=r"^[a-z]{2}$")
    min_steps: int = Field(ge=1)
    max_sentences: int = Field(ge=1)
    max_recipes: int = Field(ge=1)


class AlignSettings(Settings):
    order_weight: float = Field(ge=0)
    coverage_bonus: float = Field(ge=0)


class AssembleSettings(Settings):
    duplicate_similarity: float = Field(gt=0, le=1)
