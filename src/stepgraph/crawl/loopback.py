"""Serve a folder of sites on loopback, so that they are crawled by the code that crawls a live site."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter

from stepgraph.crawl.fetch import Fetcher, retry_policy
from stepgraph.crawl.settings import FetchSettings


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Yield the address of a server for `folder`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Rerouted(HTTPAdapter):
    """Sends a request for HOST/PATH to ADDRESS/HOST/PATH. Stored URLs never hold the changing port."""

    def __init__(self, address: str, settings: FetchSettings) -> None:
        super().__init__(max_retries=retry_policy(settings))
        self.address = address

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        local = request.copy()
        local.url = f"{self.address}/{str(request.url).partition('://')[2]}"
        options["proxies"] = {}
        return super().send(local, *args, **options)


@contextmanager
def folder_fetcher(folder: Path, settings: FetchSettings) -> Iterator[Fetcher]:
    """A fetcher whose whole web is `folder`, which has a subfolder for each host."""
    with serve(folder) as address:
        fetcher = Fetcher(settings, _Rerouted(address, settings))
        with fetcher.session:
            yield fetcher
