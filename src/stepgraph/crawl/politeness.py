"""A fetcher for crawling, which obeys robots.txt, rate limits, a request budget and a host's refusals."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from filelock import FileLock
from protego import Protego

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import cache_folder, digest
from stepgraph.crawl import statuses
from stepgraph.crawl.fetch import AGENT, Fetcher, HeadersByUrl, Reply, Vet
from stepgraph.crawl.settings import CrawlSettings
from stepgraph.readers.site import host_of

MAX_ROBOTS_BYTES = 1_000_000
ROBOTS_LIFETIME = 24 * 3600  # seconds, from RFC 9309
ROBOTS_REDIRECTS = 5  # RFC 9309 requires a crawler to follow at least this many.
# Later runs honour a Retry-After for at most this many seconds, so that a mistaken one does not block a host
# for ever.
LONGEST_REMEMBERED = 30 * 24 * 3600


class _Robots(NamedTuple):
    rules: Protego
    read_at: float


class PoliteFetcher(Fetcher):
    def __init__(self, settings: CrawlSettings, spend: Callable[[], bool], stop: threading.Event) -> None:
        """Set up a fetcher for one crawl.

        `spend` takes one request from the budget, if one is left. Setting `stop` ends the crawl.
        """
        super().__init__(settings, settings.contact)
        self.crawl, self.spend, self.stop = settings, spend, stop
        self.robots_statuses: dict[str, str] = {}
        self._robots: dict[str, _Robots] = {}
        self._broken_robots: set[str] = set()
        self._failures_in_a_row: Counter[str] = Counter()
        self._given_up: set[str] = set()
        self._clock_folder = cache_folder() / ("mirrored-hosts" if settings.mirror else "hosts")
        self._clock_folder.mkdir(parents=True, exist_ok=True)

    def visit(self, url: str, max_bytes: float, headers: HeadersByUrl, vet: Vet) -> Reply:
        return self.get(url, max_bytes, headers, lambda hop: vet(hop) or self._forbidden(hop))

    def sitemaps_of(self, url: str) -> list[str] | None:
        """Return the sitemaps that the host's robots.txt names, or None if it cannot be fetched."""
        rules = self._rules(url)
        return None if isinstance(rules, str) else list(rules.sitemaps)

    def _forbidden(self, url: str) -> str | None:
        if isinstance(rules := self._rules(url), str):
            return rules
        return None if rules.can_fetch(url, AGENT) else "robots_disallowed"

    def _rules(self, url: str) -> Protego | str:
        """Return the host's robots.txt rules or, if they are unavailable, the status to give its URLs."""
        address = urljoin(url, "/robots.txt")
        if address in self._broken_robots:
            return "robots_unreachable"
        if address not in self._robots or time.time() - self._robots[address].read_at > ROBOTS_LIFETIME:
            reply = self.get(address, MAX_ROBOTS_BYTES, min_redirects=ROBOTS_REDIRECTS)
            self.robots_statuses[address] = reply.status
            if reply.status in (*statuses.NOT_ASKED, *statuses.NOT_CONNECTED, "private_address", "bad_url"):
                return reply.status
            # As RFC 9309 has it: a missing file allows everything, and an unreachable one nothing.
            if reply.status != "ok" and reply.status not in statuses.NO_ROBOTS_FILE:
                if reply.status not in statuses.RETRIED:
                    # Otherwise it would be requested again before every URL.
                    self._broken_robots.add(address)
                return "robots_unreachable"
            rules = Protego.parse(reply.content.decode("utf-8-sig", "replace"))
            self._robots[address] = _Robots(rules, time.time())
        return self._robots[address].rules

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
        if host in self._given_up or self._failures_in_a_row[host] >= self.crawl.give_up_after:
            return Reply("postponed")
        reply = super()._with_retries(url, max_bytes, headers)
        if reply.retry_after > self.crawl.max_wait:
            self._give_up(host, reply.retry_after)
        failed = reply.status in statuses.RETRIED | statuses.NOT_CONNECTED | statuses.REFUSED
        self._failures_in_a_row[host] = self._failures_in_a_row[host] + 1 if failed else 0
        return reply

    def _give_up(self, host: str, seconds: float) -> None:
        self._given_up.add(host)
        say(f"warning: {host} asks for a wait of {seconds:,.0f} seconds, so it is left for a later run")

    def _request(self, url: str, max_bytes: float, headers: Mapping[str, str]) -> Reply:
        """Send a request once the host's delay has passed, and never two to a host at once.

        A file that all threads and processes share says when the last request ended. It is empty while
        one is under way.
        """
        clock = self._clock_folder / digest(host_of(url))[:24]
        with FileLock(clock.with_suffix(".lock")):
            last_request, retry_after = _read_clock(clock)
            wait = max(self._delay(url), retry_after) - max(time.time() - last_request, 0)
            if wait > self.crawl.max_wait:
                self._give_up(host_of(url), wait)
                return Reply("postponed")
            if not self.spend():
                return Reply("over_budget")
            self.pause(wait)
            clock.write_text("")
            reply = super()._request(url, max_bytes, headers)
            clock.write_text(json.dumps([time.time(), min(reply.retry_after, LONGEST_REMEMBERED)]))
            return reply


def _read_clock(clock: Path) -> tuple[float, float]:
    """Return when a host's last request ended, and the seconds that its reply asked clients to wait."""
    if not clock.exists():
        return 0, 0
    if not clock.read_text():
        # A process was killed during its request, which may have lasted until now.
        clock.write_text(json.dumps([time.time(), 0]))
    ended, retry_after = json.loads(clock.read_text())
    return ended, retry_after
