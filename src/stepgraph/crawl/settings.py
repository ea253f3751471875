"""The settings of the `crawl` stage."""

from datetime import date
from typing import Annotated

from pydantic import Field

from stepgraph.core.validation import Settings

Address = Annotated[str, Field(pattern=r"^https?://[^\s/?#\[\]]+|^https?://\[[0-9a-fA-F:]+\]")]


class FetchSettings(Settings):
    timeout: float = Field(default=30, gt=0)
    deadline: float = Field(default=600, gt=0)
    retries: int = Field(default=3, ge=0, le=20)
    back_off: float = Field(default=1, ge=0)
    max_wait: float = Field(default=900, ge=0)
    max_redirects: int = Field(default=5, ge=0)
    max_megabytes: float = Field(default=200, gt=0)
    private_hosts: list[str] = []
    mirror: Address | None = None


class SiteSettings(Settings):
    permission: bool = False
    url: Address | None = None
    sitemaps: list[str] = []
    categories: list[str] = []
    urls: list[str] = []
    topics: list[str] = []
    delay: float | None = Field(default=None, ge=0)


class CrawlSettings(FetchSettings):
    snapshot: date
    contact: str = Field(default="", pattern=r"^[ -~]*$")  # It is sent in a header.
    delay: float = Field(default=1, ge=0)
    budget: int = Field(default=100_000, ge=1)
    give_up_after: int = Field(default=20, ge=1)
    ask_again: bool = False
    max_depth: int = Field(default=5, ge=0)
    sites: dict[str, SiteSettings] = {}
