"""The settings of the `keyframes` stage."""

from pydantic import Field

from stepgraph.validation import Settings


class KeyframeSettings(Settings):
    interval: float = Field(default=1.0, ge=0.01)
    max_similarity: float = Field(default=0.85, ge=0, le=1)
    max_side: int = Field(default=768, ge=32)
    max_frames: int = Field(default=3600, ge=1)
