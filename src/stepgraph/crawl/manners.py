"""A fetcher for crawling: it obeys robots.txt, paces itself, keeps to a budget and takes no for an answer."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urljoin

from filelock import FileLock
from protego import Protego

from stepgraph.crawl import statuses
from stepgraph.crawl.fetch import AGENT, Fetcher, Reply, Vet
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.errors import StepgraphError
from stepgraph.readers.site import host_of
from stepgraph.storage.files import cache_folder, digest

MAX_ROBOTS_BYTES = 1_000_000
ROBOTS_LIFETIME = 24 * 3600  # seconds, from RFC 9309


class _Robots(NamedTuple):
    rules: Protego
    read_at: float


class PoliteFetcher(Fetcher):
    def __init__(self, settings: CrawlSettings, spend: Callable[[], bool], stop: threading.Event) -> None:
        """`spend` takes one request from the budget, if one is left. Setting `stop` ends the crawl."""
        super().__init__(settings, settings.contact)
        self.crawl, self.spend, self.stop = settings, spend, stop
        self.robots_statuses: dict[str, str] = {}
        self._robots: dict[str, _Robots] = {}
        self._failures_in_a_row: Counter[str] = Counter()
        self._turns = cache_folder() / ("mirrored-hosts" if settings.mirror else "hosts")
        self._turns.mkdir(parents=True, exist_ok=True)

    def visit(self, url: str, max_bytes: float, headers: Mapping[str, str], vet: Vet) -> Reply:
        return self.get(url, max_bytes, headers, lambda hop: vet(hop) or self._forbidden(hop))

    def _forbidden(self, url: str) -> str | None:
        address = urljoin(url, "/robots.txt")
        if address not in self._robots or time.time() - self._robots[address].read_at > ROBOTS_LIFETIME:
            reply = self.get(address, MAX_ROBOTS_BYTES)
            self.robots_statuses[address] = reply.status
            if reply.status in (*statuses.NOT_ASKED, "private_address", "bad_url"):
                return reply.status
            # As RFC 9309 has it: a missing file allows everything, and an unreachable one nothing.
            if reply.status in (*statuses.RETRIED, "too_large"):
                return "robots_unreachable"
            rules = Protego.parse(reply.content.decode("utf-8-sig", "replace"))
            self._robots[address] = _Robots(rules, time.time())
        return None if self._robots[address].rules.can_fetch(url, AGENT) else "robots_disallowed"

    def _delay(self, url: str) -> float:
        if not (robots := self._robots.get(urljoin(url, "/robots.txt"))):
            return self.crawl.delay
        rate = robots.rules.request_rate(AGENT)
        by_rate = rate.seconds / rate.requests if rate and rate.requests > 0 else 0
        return max(self.crawl.delay, robots.rules.crawl_delay(AGENT) or 0, by_rate)

    def pause(self, seconds: float) -> None:
        if self.stop.wait(max(seconds, 0)):
            raise StepgraphError("the crawl was stopped; running it again resumes it")

    def _with_retries(self, url: str, max_bytes: float, headers: Mapping[str, str]) -> Reply:
        host = host_of(url)
        if self._failures_in_a_row[host] >= self.crawl.give_up_after:
            return Reply("postponed")
        reply = super()._with_retries(url, max_bytes, headers)
        failed = reply.status in statuses.RETRIED or reply.status in statuses.REFUSED
        self._failures_in_a_row[host] = self._failures_in_a_row[host] + 1 if failed else 0
        return reply

    def _request(self, url: str, max_bytes: float, headers: Mapping[str, str]) -> Reply:
        """One request to a host at a time. Its clock is a file, which all threads and processes share."""
        clock = self._turns / digest(host_of(url))[:24]
        with FileLock(clock.with_suffix(".lock")):
            last, asked_for = json.loads((clock.exists() and clock.read_text()) or "[0, 0]")
            wait = max(self._delay(url), asked_for) - max(time.time() - last, 0)
            if wait > self.crawl.max_wait:
                return Reply("postponed")
            if not self.spend():
                return Reply("over_budget")
            self.pause(wait)
            clock.write_text(json.dumps([time.time(), 0]))  # in case this process is killed
            reply = super()._request(url, max_bytes, headers)
            clock.write_text(json.dumps([time.time(), reply.retry_after]))
            return reply
