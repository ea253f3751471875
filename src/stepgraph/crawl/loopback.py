"""Serve the starter's sites on loopback, so that they are crawled by the code that crawls a live site."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from stepgraph.crawl.crawler import crawl_site
from stepgraph.crawl.exclusions import Exclusions
from stepgraph.crawl.settings import CrawlSettings, SiteSettings
from stepgraph.crawl.sources import LiveSite


class _Handler(SimpleHTTPRequestHandler):
    def send_header(self, keyword: str, value: str) -> None:
        # A crawl stores this date, which is only when the file was rendered, so no two runs would agree.
        if keyword != "Last-Modified":
            super().send_header(keyword, value)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Yield the address of a server for `folder`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def crawl_host(
    host: Path,
    folder: Path,
    settings: CrawlSettings,
    exclusions: Exclusions,
    stop: threading.Event | None = None,
) -> None:
    """Crawl a folder that is named after a host. Limits that are meant for live sites do not apply."""
    source = LiveSite(
        host.name, SiteSettings(permission=True, url=f"https://{host.name}", sitemaps=["/sitemap.xml"])
    )
    with serve(host.parent) as address:
        crawl_site(
            source,
            folder,
            CrawlSettings(snapshot=settings.snapshot, mirror=address, delay=0),
            exclusions,
            stop,
        )
