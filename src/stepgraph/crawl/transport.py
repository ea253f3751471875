"""The transport adapter for requests. It refuses private addresses, whatever host name leads to them."""

import socket
import ssl
from contextlib import suppress
from functools import cached_property
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import ConnectTimeoutError

from stepgraph.crawl.certificates import named_authorities

_NAT64 = ip_network("64:ff9b::/96")


class PrivateAddress(Exception):
    pass


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):  # An IPv6 address may just wrap an IPv4 one.
        wrapped = ip_address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        ip = wrapped or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return (parts.hostname or "").rstrip("."), parts.port or (443 if parts.scheme == "https" else 80)


class Transport(HTTPAdapter):
    """An adapter for public addresses and the private ones in `trusted`. One thread uses it at a time.

    With a `mirror`, a request for HOST/PATH goes to MIRROR/HOST/PATH, and nowhere else.
    """

    def __init__(self, mirror: str | None) -> None:
        super().__init__()
        self.mirror = mirror and mirror.rstrip("/")
        self.trusted = {endpoint(mirror)} if mirror else set()
        self._socket: socket.socket | None = None
        self._proxied = False

    def hang_up(self) -> None:
        """End the reply that is being read, from another thread."""
        if self._socket:
            with suppress(OSError):
                # This bypasses the TLS subclass's method.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        url = str(request.url)
        if self.mirror:
            request = request.copy()
            request.url = f"{self.mirror}/{url.partition('://')[2]}"
        target = endpoint(str(request.url))
        if self.mirror or (target in self.trusted and target[0] in ("localhost", "127.0.0.1", "::1")):
            options["proxies"] = {}
        self._proxied = bool(select_proxy(url, options.get("proxies") or {}))
        if self._proxied:
            with suppress(socket.gaierror):  # Behind some proxies, only the proxy can look up names.
                self._addresses(*target)
        if str(request.url).startswith("https:") and self._authorities:
            options["verify"] = self._authorities[0]  # Otherwise requests would add its own bundle.
        response = super().send(request, *args, **options)
        # A plain file server redirects to its own paths, so the mirror's prefix is removed.
        if self.mirror and "Location" in response.headers:
            mirror_prefix = urlsplit(f"{self.mirror}/{urlsplit(url).netloc}/").path
            if response.headers["Location"].startswith(mirror_prefix):
                response.headers["Location"] = response.headers["Location"][len(mirror_prefix) - 1 :]
        return response

    @cached_property
    def _authorities(self) -> tuple[str, ssl.SSLContext] | None:
        return named_authorities()

    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **options)
        if host["scheme"] == "https" and self._authorities:
            pool["ssl_context"] = self._authorities[1]
        return host, pool

    def _addresses(self, host: str, port: int) -> list[str]:
        addresses = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        if (host, port) not in self.trusted and not all(map(is_public, addresses)):
            raise PrivateAddress
        return addresses

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        if "ConnectionCls" not in vars(pool):
            pool.ConnectionCls = self._guarded(pool, self._proxied)
        return pool

    def _guarded(self, pool: HTTPConnectionPool | HTTPSConnectionPool, proxied: bool) -> type:
        transport = self

        class Connection(pool.ConnectionCls):  # type: ignore[name-defined, misc]
            def _new_conn(self) -> Any:
                """Connect to the very address that was checked: a second look-up could give another."""
                name: str = self._dns_host  # type: ignore[has-type]
                *others, last = [name] if proxied else transport._addresses(self.host.strip("[]"), self.port)
                try:
                    for address in others:
                        self._dns_host = address
                        # This is the base class of every failure to connect.
                        with suppress(ConnectTimeoutError):
                            return super()._new_conn()
                    self._dns_host = last
                    return super()._new_conn()
                finally:
                    self._dns_host = name

            def getresponse(self) -> Any:
                transport._socket = self.sock
                return super().getresponse()

        return Connection
