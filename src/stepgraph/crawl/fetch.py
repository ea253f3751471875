"""HTTP requests, with limits on time, bytes and redirects."""

import sys
import threading
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import urljoin

import requests
from requests.structures import CaseInsensitiveDict
from urllib3.exceptions import HTTPError, InvalidHeader, ReadTimeoutError
from urllib3.util import Retry, parse_url
from w3lib.encoding import http_content_type_encoding

from stepgraph.core.errors import StepgraphError
from stepgraph.crawl import statuses
from stepgraph.crawl.bodies import CutOff, TooLarge, is_unframed, read_body
from stepgraph.crawl.settings import FetchSettings
from stepgraph.crawl.transport import PrivateAddress, Transport, endpoint
from stepgraph.storage.media import is_url

AGENT = "stepgraph"
Vet = Callable[[str], str | None]  # It returns the status of a URL that must not be requested, or None.
HeadersByUrl = Mapping[str, Mapping[str, str]]


def any_url(url: str) -> None:
    """Allow every URL."""


class Reply(NamedTuple):
    status: str  # "ok", or why there is no content
    content: bytes = b""
    headers: Mapping[str, str] = CaseInsensitiveDict()
    url: str = ""  # after redirects
    is_unframed: bool = False  # nothing but the closing of the connection marked the content's end

    @property
    def charset(self) -> str:
        """Return the encoding that Content-Type names, or "" if it names none that browsers know."""
        return http_content_type_encoding(self.headers.get("Content-Type")) or ""

    @property
    def retry_after(self) -> float:
        """Return the seconds that a busy server asks clients to wait."""
        try:
            header = self.headers.get("Retry-After", "0") if self.status in statuses.RETRIED else "0"
            return Retry(retry_after_max=sys.maxsize).parse_retry_after(header)
        except (InvalidHeader, ValueError, OverflowError):
            return 0


class _Session(requests.Session):
    def get_redirect_target(self, response: requests.Response) -> None:
        """Hide redirects from requests, which would read their bodies without a limit."""


class Fetcher:
    def __init__(self, settings: FetchSettings, contact: str = "") -> None:
        self.settings = settings
        self.transport = Transport(settings.mirror)
        for host in settings.private_hosts:
            self.trust(f"http://{host}")
            self.trust(f"https://{host}")
        self.session = _Session()
        self.session.auth = lambda request: request  # Otherwise requests would send the user's ~/.netrc.
        comment = "; ".join(filter(None, ["research crawler for how-to data sets", contact]))
        self.session.headers["User-Agent"] = f"{AGENT}/{version('stepgraph')} ({comment})"
        self.session.headers["Accept-Encoding"] = "gzip"
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, self.transport)

    def trust(self, url: str) -> None:
        """Allow a host and port that the user named, even at a private address."""
        try:
            self.transport.trusted.add(endpoint(url))
        except ValueError as error:
            raise StepgraphError(f"{url}: not a valid address ({error})") from None

    def require(self, url: str) -> bytes:
        """Return the content at a URL that the user gave, or raise an error if it cannot be fetched."""
        self.trust(url)
        reply = self.get(url)
        if reply.status != "ok":
            raise StepgraphError(f"{url}: cannot be fetched ({statuses.explained(reply.status)})")
        return reply.content

    def get(
        self,
        url: str,
        max_bytes: float = float("inf"),
        headers: HeadersByUrl | None = None,
        vet: Vet = any_url,
        min_redirects: int = 0,
    ) -> Reply:
        """Fetch a URL. Each redirect is checked, rate-limited and retried as a separate request."""
        max_bytes, location = min(max_bytes, self.settings.max_megabytes * 1e6), url
        for _ in range(max(self.settings.max_redirects, min_redirects) + 1):
            try:
                url = parse_url(urljoin(url, location))._replace(auth=None, fragment=None).url
                if not (is_url(url) and endpoint(url)[0]):
                    return Reply("not_http")
            except ValueError:
                return Reply("bad_url")
            if refusal := vet(url):
                return Reply(refusal, url=url)
            reply = self._with_retries(url, max_bytes, (headers or {}).get(url, {}))
            if reply.status not in statuses.MOVED or "Location" not in reply.headers:
                return reply._replace(url=url)
            # http.client reads headers as Latin-1, and servers send UTF-8.
            location = reply.headers["Location"].encode("latin-1").decode(errors="replace")
        return Reply("too_many_redirects")

    def _with_retries(self, url: str, max_bytes: float, headers: Mapping[str, str]) -> Reply:
        for attempt in range(self.settings.retries):
            reply = self._request(url, max_bytes, headers)
            if reply.status not in statuses.RETRIED or reply.retry_after > self.settings.max_wait:
                return reply
            self.pause(
                max(reply.retry_after, min(self.settings.back_off * 2**attempt, self.settings.max_wait))
            )
        return self._request(url, max_bytes, headers)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def _request(self, url: str, max_bytes: float, headers: Mapping[str, str]) -> Reply:
        # `timeout` bounds each silence. Only a deadline stops a server that sends a byte now and then.
        timed_out = threading.Event()

        def hang_up() -> None:
            timed_out.set()
            self.transport.hang_up()

        deadline = threading.Timer(self.settings.deadline, hang_up)
        deadline.start()
        try:
            reply = self._read(url, max_bytes, headers)
        finally:
            deadline.cancel()
        return Reply("timed_out") if timed_out.is_set() else reply

    def _read(self, url: str, max_bytes: float, headers: Mapping[str, str]) -> Reply:
        try:
            with self.session.get(
                url, headers=headers, timeout=self.settings.timeout, stream=True
            ) as response:
                if response.status_code not in (200, 203):  # 203 is a 200 that a proxy has modified.
                    return Reply(f"http_{response.status_code}", headers=response.headers)
                content = read_body(response.raw, max_bytes)
                return Reply("ok", content, response.headers, is_unframed=is_unframed(response.raw))
        except PrivateAddress:
            return Reply("private_address")
        except (requests.Timeout, ReadTimeoutError):
            return Reply("timed_out")
        except ValueError:
            return Reply("bad_url")
        except OSError as error:  # This is the base class of requests' errors.
            return Reply(_cause(error))
        except (HTTPError, CutOff):
            return Reply("cut_off")
        except TooLarge:
            return Reply("too_large")


def _cause(error: OSError) -> str:
    """Return the status that says why no connection was made."""
    # OpenSSL's error is wrapped several times over, and differently behind a proxy, but its text survives.
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "untrusted_certificate"
    if isinstance(error, requests.exceptions.SSLError):
        return "tls_failed"
    return "proxy_failed" if isinstance(error, requests.exceptions.ProxyError) else "unreachable"
