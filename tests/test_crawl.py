import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import document, picture

from stepgraph.crawl.crawler import Crawler
from stepgraph.crawl.fetch import Fetcher
from stepgraph.crawl.images import local_images
from stepgraph.crawl.procedures import parse_crawl
from stepgraph.crawl.settings import FetchSettings
from stepgraph.crawl.store import read_crawl
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Step
from stepgraph.starter.markup import page_html, sitemap_xml


@pytest.fixture
def site():
    """A loopback server. `replies` maps a path to its bytes, or to a list of statuses and bytes in turn."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests[self.path] += 1
            server.agent = self.headers["User-Agent"]
            reply = server.replies.get(self.path, 404)
            reply = reply.pop(0) if isinstance(reply, list) else reply
            self.send_response(reply if isinstance(reply, int) else 200)
            self.end_headers()
            self.wfile.write(b"" if isinstance(reply, int) else reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests = {}, Counter()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def crawl(site, folder, *paths):
    site.replies["/sitemap.xml"] = sitemap_xml([site.url + path for path in paths]).encode()
    Crawler(Fetcher(FetchSettings(retries=1, max_megabytes=0.2)), folder, "2026-01-02").crawl(
        f"{site.url}/sitemap.xml"
    )
    return {row.url.removeprefix(site.url): row.status for row in read_crawl(folder)}


def test_every_url_gets_a_status_and_only_good_media_reach_the_record(site, tmp_path):
    picture(tmp_path / "a.jpg")
    images = ["/a.jpg", "/gone.jpg", "/text.jpg", f"file://{tmp_path}/a.jpg"]
    page = page_html(document(Step(text="Cut.", images=images), site="instructables")).encode()
    site.replies |= {
        "/robots.txt": b"User-agent: *\nDisallow: /*/private",
        "/flaky": [503, page],
        "/refused": 403,
        "/huge": b"x" * 300_000,
        "/listing": b"<html><p>Nothing here",
        "/a.jpg": (tmp_path / "a.jpg").read_bytes(),
        "/text.jpg": b"<html>",
    }
    assert crawl(site, tmp_path / "out", "/flaky", "/refused", "/huge", "/listing", "/my/private") == {
        "/flaky": "ok",
        "/a.jpg": "ok",
        "/gone.jpg": "http_404",
        "/text.jpg": "not_an_image",
        "/huge": "too_large",
        "/listing": "ok",
        "/my/private": "robots_disallowed",
        "/refused": "http_403",
    }
    assert (site.requests["/refused"], site.requests["/my/private"], site.requests["/robots.txt"]) == (
        1,
        0,
        1,
    )
    assert site.agent.startswith("stepgraph/")
    procedure, listing = parse_crawl(tmp_path / "out")
    (image,) = procedure.steps[0].images
    assert image.startswith(str(tmp_path / "out/media"))
    assert (procedure.fetched, listing) == ("2026-01-02", None)


def test_a_failing_robots_file_allows_nothing(site, tmp_path):
    site.replies |= {"/robots.txt": 500, "/page": b"x"}
    assert crawl(site, tmp_path, "/page") == {"/page": "robots_disallowed"}


def test_a_users_image_urls_are_fetched_and_a_bad_one_is_named(site, tmp_path):
    picture(tmp_path / "a.jpg")
    site.replies["/a.jpg"] = (tmp_path / "a.jpg").read_bytes()
    good, bad = (document(Step(text="x", images=[f"{site.url}/{name}"])) for name in ("a.jpg", "b.jpg"))
    (file,) = local_images([good], tmp_path / "in.jsonl", tmp_path / "got").values()
    assert (tmp_path / file).read_bytes() == site.replies["/a.jpg"]
    with pytest.raises(StepgraphError, match=r"in\.jsonl: doc, steps\[0\]: http://.*/b\.jpg: .*http_404"):
        local_images([bad], tmp_path / "in.jsonl", tmp_path / "got")
