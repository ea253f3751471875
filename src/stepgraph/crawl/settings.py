"""The settings of the `crawl` stage."""

from datetime import date

from pydantic import Field

from stepgraph.validation import Settings


class FetchSettings(Settings):
    timeout: float = Field(default=30, gt=0)
    retries: int = Field(default=2, ge=0)
    max_megabytes: float = Field(default=200, gt=0)


class CrawlSettings(FetchSettings):
    snapshot: date
