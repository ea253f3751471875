"""The settings of the `keyframes` stage."""

from typing import Literal

from pydantic import Field

from stepgraph.core.validation import Settings


class KeyframeSettings(Settings):
    interval: float = Field(default=1.0, ge=0.01, le=86_400)
    max_similarity: float = Field(default=0.85, ge=0, le=1)
    min_side: int = Field(default=100, ge=1)
    min_brightness: float = Field(default=0.1, ge=0, le=1)
    max_blur: float = Field(default=0.65, ge=0, le=1)
    max_side: int = Field(default=768, ge=32)
    max_seconds: float = Field(default=3600, gt=0)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    decode_all: bool = False
