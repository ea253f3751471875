"""HTTP requests, with limits."""

from importlib.metadata import version
from typing import NamedTuple

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from stepgraph.crawl.settings import FetchSettings
from stepgraph.errors import StepgraphError

USER_AGENT = f"stepgraph/{version('stepgraph')} (research crawler for how-to data sets)"


class Reply(NamedTuple):
    status: str  # "ok", or why there is no content
    content: bytes = b""


def retry_policy(settings: FetchSettings) -> Retry:
    """Only passing faults are retried. A refusal, such as 401, 402 or 403, is final."""
    return Retry(
        settings.retries,
        backoff_factor=0.5,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
        retry_after_max=120,
    )


class Fetcher:
    def __init__(self, settings: FetchSettings, adapter: HTTPAdapter | None = None) -> None:
        self.settings = settings
        self.session = requests.Session()
        self.session.headers["User-Agent"] = USER_AGENT
        adapter = adapter or HTTPAdapter(max_retries=retry_policy(settings))
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, adapter)

    def get(self, url: str) -> Reply:
        try:
            with self.session.get(url, timeout=self.settings.timeout, stream=True) as response:
                if response.status_code != 200:
                    return Reply(f"http_{response.status_code}")
                content = bytearray()
                for chunk in response.iter_content(1 << 16):
                    content += chunk
                    if len(content) > self.settings.max_megabytes * 1e6:
                        return Reply("too_large")
                return Reply("ok", bytes(content))
        except (requests.RequestException, ValueError):
            return Reply("unreachable")

    def require(self, url: str) -> bytes:
        reply = self.get(url)
        if reply.status != "ok":
            raise StepgraphError(f"{url}: cannot be fetched ({reply.status})")
        return reply.content
