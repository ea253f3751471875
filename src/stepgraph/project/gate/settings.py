"""The settings of the scheduled refresh."""

from pydantic import Field

from stepgraph.core.validation import Settings


class RefreshSettings(Settings):
    schedule: str = "0 2 * * 0"
    timezone: str = "UTC"
    max_f1_fall: float = Field(default=2, gt=0)
    max_yield_fall: float = Field(default=20, gt=0)
    retries: int = Field(default=2, ge=0, le=20)
    retry_seconds: float = Field(default=60, ge=0)
