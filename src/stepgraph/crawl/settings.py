"""The settings of the `crawl` stage."""

from datetime import date

from pydantic import Field

from stepgraph.validation import Settings


class FetchSettings(Settings):
    timeout: float = Field(30, gt=0)
    retries: int = Field(2, ge=0)
    max_megabytes: float = Field(200, gt=0)


class CrawlSettings(FetchSettings):
    snapshot: date
