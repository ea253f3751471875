"""The crawler against the standards: charsets, robots.txt, sitemaps, validators, Retry-After and TLS."""

import json
import shutil
import ssl
import subprocess
import time
from contextlib import suppress
from email.utils import formatdate
from types import SimpleNamespace

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from loopback import Server, status
from websites import crawl, json_ld, publish, recipe, sitemap, texts

from stepgraph.core.errors import StepgraphError
from stepgraph.crawl import politeness
from stepgraph.crawl.fetch import Fetcher, Reply
from stepgraph.crawl.settings import FetchSettings
from stepgraph.crawl.sitemaps import read_sitemap
from stepgraph.crawl.store import read_crawl, write_crawl
from stepgraph.curate.inputs.pages import Pages
from stepgraph.readers.sites import OTHER

FEB, MARCH = "2026-02-01", "2026-03-01"


def encoded(text, codec, head=""):
    fields = {"@type": "Recipe", "recipeInstructions": [{"text": text}]}
    return (head + json_ld(json.dumps(fields, ensure_ascii=False))).encode(codec)


# The library sets this filter, but pytest resets it.
@pytest.mark.filterwarnings("ignore::bs4.UnusualUsageWarning")
@pytest.mark.parametrize(
    ("text", "codec", "header", "head"),
    [
        ("Режьте лук.", "koi8-r", "; charset=KOI8-R", ""),
        ("Režte ľan.", "iso8859-2", ';charset="latin2"', '<meta charset="utf-8">'),
        ("Crème.", "utf-8", "; charset=utf-8", '<meta charset="windows-1251">'),
        ("Crème.", "utf-8-sig", "; charset=koi8-r", ""),
        ("Crème.", "utf-16-le", "; charset=utf-16", ""),
        ("Crème.", "mac-roman", "; charset=macintosh", ""),
        ("“Œufs” à 2 €.", "cp1252", "", '<meta charset="iso-8859-1">'),
        ("“Œufs” à 2 €.", "cp1252", "; charset=nonsense", '<?xml version="1.0" encoding="us-ascii"?><html>'),
        ("図①を切る。", "cp932", "", '<meta charset="shift_jis">'),
        ("切る。", "euc-jp", "; charset=x-euc-jp", ""),
        ("똠양꿍.", "cp949", "; charset=ks_c_5601-1987", ""),
    ],
)
def test_a_page_is_decoded_as_a_browser_would_even_after_a_304(site, tmp_path, text, codec, header, head):
    publish(site, {"/a": 304})
    site.faults["/a"] = [status(200, encoded(text, codec, head), Content_Type=f"text/html{header}", ETag="1")]
    for snapshot in (FEB, MARCH):
        assert crawl(site, tmp_path, snapshot=snapshot) == {"/a": "ok"}
        assert texts(tmp_path) == {"/a": [text]}


def test_a_single_url_is_decoded_by_its_header_too(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(json.dumps({"crawl": {"snapshot": FEB, "delay": 0}}))
    page = encoded("Режьте.", "koi8-r", '<meta charset="utf-8">')
    site.replies["/a"] = status(200, page, Content_Type="text/html; charset=koi8-r")
    assert Pages().live(f"{site.url}/a").procedures[0].steps[0].text == "Режьте."


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_json_is_utf8_unless_it_cannot_be(site, tmp_path, codec):
    reply = json.dumps({"parse": {"title": "A", "text": "<ol><li>Crème."}}, ensure_ascii=False).encode(codec)
    publish(site, {"/a": status(200, reply, Content_Type="application/json; charset=iso-8859-1")})
    crawl(site, tmp_path)
    assert texts(tmp_path) == {"/a": ["Crème."]}


def test_a_copy_stored_without_its_charset_is_fetched_again_unless_it_is_utf8(site, tmp_path):
    page = encoded("Режьте.", "koi8-r", '<meta charset="utf-8">')
    pages = {"/a": status(200, page, Content_Type="text/html; charset=koi8-r", ETag="1"), "/b": recipe()}
    publish(site, pages, a="2025-01-01", b="2025-01-01")
    crawl(site, tmp_path)
    write_crawl([row._replace(charset=None) for row in read_crawl(tmp_path)], tmp_path)
    site.asked()
    crawl(site, tmp_path, snapshot=FEB)
    assert texts(tmp_path)["/a"] == ["Режьте."] and "If-None-Match" not in site.log[-1].headers
    assert site.asked() == ["/robots.txt", "/sitemap.xml", "/a"]


def test_the_sitemaps_in_robots_txt_are_read_unless_the_user_names_others(site, tmp_path, capsys):
    site.replies |= {f"/{name}": recipe(name) for name in "abc"}
    site.replies |= {f"/{name}.xml": sitemap(f"{site.url}/{name}") for name in "ab"}
    site.replies["/robots.txt"] = f"Sitemap: {site.url}/a.xml\nUser-agent: *\nDisallow:\nsitemap: /b.xml"
    assert crawl(site, tmp_path / "all").keys() == {"/a", "/b"} and capsys.readouterr().err == ""
    assert crawl(site, tmp_path / "named", site={"sitemaps": ["/b.xml"]}).keys() == {"/b"}
    site.replies["/sitemap.xml"] = sitemap(f"{site.url}/c")
    assert crawl(site, tmp_path / "all", snapshot=FEB).keys() == {"/a", "/b", "/c"}


RULES = b"User-agent: *\nDisallow: /no"


@pytest.mark.parametrize(
    ("reply", "allowed", "forbidden"),
    [
        (status(203, RULES), "ok", "robots_disallowed"),
        (status(301, Location="/rules.txt"), "ok", "robots_disallowed"),
        (status(302, Location="/robots.txt"), "robots_unreachable", "robots_unreachable"),
        (status(302, Location="ftp://a.example/"), "robots_unreachable", "robots_unreachable"),
        (status(302), "robots_unreachable", "robots_unreachable"),
        (status(206, RULES[:5]), "robots_unreachable", "robots_unreachable"),
        (status(204), "ok", "ok"),
        (status(410), "ok", "ok"),
    ],
    ids=["203", "moved", "loop", "not http", "moved nowhere", "206", "204", "410"],
)
def test_only_a_missing_robots_file_allows_everything(site, tmp_path, reply, allowed, forbidden):
    site.replies |= {"/robots.txt": reply, "/rules.txt": RULES, "/yes": "x", "/no": "x"}
    found = crawl(site, tmp_path, site={"urls": ["/yes", "/no"]}, max_redirects=0)
    assert found == {"/yes": allowed, "/no": forbidden} and site.asked().count("/robots.txt") <= 6


def test_retry_after_is_not_cut_short():
    def wait(value):
        return Reply("http_429", headers={"Retry-After": value}).retry_after

    assert wait("172800") == 172_800 and wait(formatdate(time.time() + 172_800, usegmt=True)) > 172_000


def test_a_host_that_asks_for_days_is_left_alone_for_days(site, tmp_path, monkeypatch, capsys):
    def crawl_after(hours):
        monkeypatch.setattr(politeness, "time", SimpleNamespace(time=lambda: time.time() + 3600 * hours))
        return crawl(site, tmp_path)

    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
    publish(site, {"/a": recipe(), "/b": recipe()})
    site.faults["/a"] = [status(429, Retry_After=48 * 3600)]
    assert crawl_after(0) == {"/a": "http_429", "/b": "postponed"}
    site.asked()
    crawl_after(47)
    assert site.asked() == []
    assert crawl_after(49) == {"/a": "ok", "/b": "ok"}
    assert "asks for a wait of 172,800 seconds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("lastmod", "is_asked"),
    [
        ("2026-01-02", True),
        ("2026-01-01", True),  # That day is not yet over in the west.
        ("2026-01-02T00:00:00+00:00", True),
        ("2026-01", True),
        ("last week", True),
        ("2025-12-31", False),
        ("2026-01-02T09:30:00Z", False),
    ],
)
def test_a_lastmod_with_no_time_does_not_hide_an_edit_on_the_same_day(site, tmp_path, lastmod, is_asked):
    for snapshot in ("2026-01-02", "2026-02-02"):
        publish(site, {"/a": recipe(snapshot)}, a=lastmod)
        crawl(site, tmp_path, snapshot=snapshot)
    assert texts(tmp_path) == {"/a": ["2026-02-02" if is_asked else "2026-01-02"]}
    site.asked()
    crawl(site, tmp_path, snapshot=MARCH)
    assert ("/a" in site.asked()) == (lastmod == "last week")


def test_a_query_is_requested_as_the_site_wrote_it(site, tmp_path):
    paths = ["/?pie", "/?a=b%20c", "/?p=a/b,c;d", "/?n=caf%E9", "/?n=caf%E8"]
    site.replies |= {path: recipe(path) for path in paths}
    site.replies["/sitemap.xml"] = sitemap(*(f"{site.url}{path}&amp;utm_source=x" for path in paths))
    crawl(site, tmp_path)
    assert texts(tmp_path) == {path: [path] for path in paths}
    assert len({row.document for row in read_crawl(tmp_path) if row.kind == "page"}) == len(paths)


def test_a_documents_id_is_still_the_same_for_every_spelling_of_its_query():
    assert OTHER.document_id("https://a.example/?pie&a=b%20c/é&gclid=1") == "a.example?pie=&a=b+c%2F%C3%A9"


def test_a_copy_under_a_rewritten_query_gives_way_to_the_one_under_the_sites_own(site, tmp_path):
    site.replies["/?pie="] = recipe("Old.")
    crawl(site, tmp_path, site={"urls": ["/?pie="]})
    publish(site, {"/?pie": recipe("New.")})
    crawl(site, tmp_path, snapshot=FEB)
    assert texts(tmp_path) == {"/?pie": ["New."]}


@pytest.mark.parametrize("fault", ["", "\x01", "&nbsp;"])
def test_a_bare_ampersand_or_another_fault_spoils_no_url(fault):
    written = ["/?a=1&b=2", "/?c=1&amp;d=2&copy=3", "/it&apos;s?e&#38;f", "/<![CDATA[?g&h&amp;]]>"]
    content = sitemap(*(f"http://a.example{path}" for path in written))
    found = read_sitemap(content.replace(b"<url>", f"<url><note>{fault}</note>".encode(), 1))
    meant = ["/?a=1&b=2", "/?c=1&d=2&copy=3", "/it's?e&f", "/?g&h&amp;"]
    assert list(found.pages) == [f"http://a.example{path}" for path in meant]
    assert found.is_damaged == bool(fault)


URLS = [f"http://a.example/{number}/pie?a=1&b=2" for number in range(3)]


@given(st.integers(0, len(sitemap(*URLS)) - 1))
def test_a_sitemap_that_is_cut_anywhere_gives_no_half_url_and_is_not_taken_for_whole(end):
    with suppress(StepgraphError):
        found = read_sitemap(sitemap(*URLS)[:end])
        assert set(found.pages) <= set(URLS) and found.is_damaged


def test_validators_go_only_to_the_address_that_gave_them(site, tmp_path):
    def dated(text):
        """Both pages are older than the copy, so either would answer its date with 304."""
        whole = status(200, recipe(text).encode(), Last_Modified="Thu, 01 Jan 2026 00:00:00 GMT")
        return lambda handler: (status(304) if handler.headers["If-Modified-Since"] else whole)(handler)

    site.replies |= {"/old": dated("Old."), "/new": dated("New.")}
    for snapshot, target in [("2026-01-02", "/old"), (FEB, "/new"), (MARCH, "/new")]:
        site.asked()
        publish(site, {"/a": status(302, Location=target)})
        crawl(site, tmp_path, snapshot=snapshot)
    assert texts(tmp_path) == {"/a": ["New."]}
    assert [request.path for request in site.log if "If-Modified-Since" in request.headers] == ["/new"]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A file with a key and its certificate for 127.0.0.1, which no authority has signed."""
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    path = tmp_path_factory.mktemp("tls") / "own.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout -"
    path.write_bytes(subprocess.run(["openssl", *options.split()], check=True, capture_output=True).stdout)
    return path


@pytest.fixture
def sealed(certificate, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
    with Server(context) as server:
        server.url = server.url.replace("http:", "https:")
        publish(server, {"/a": recipe()})
        yield server


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_an_untrusted_certificate_is_called_that_and_either_variable_mends_it(
    sealed, certificate, tmp_path, monkeypatch, capsys, variable
):
    assert crawl(sealed, tmp_path, site={"urls": ["/a"]}) == {"/a": "untrusted_certificate"}
    assert variable in capsys.readouterr().err
    with pytest.raises(StepgraphError, match=f"untrusted_certificate: .*{variable}"):
        Fetcher(FetchSettings()).require(f"{sealed.url}/a")
    monkeypatch.setenv(variable, str(certificate))
    assert crawl(sealed, tmp_path, site={"urls": ["/a"]}) == {"/a": "ok"}
    for other in {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} - {variable}:
        monkeypatch.setenv(other, requests.certs.where())
    assert Fetcher(FetchSettings()).require(f"{sealed.url}/a") == recipe().encode()


@pytest.mark.parametrize(("name", "cause"), [("gone.pem", "No such file"), ("text.pem", "holds no PEM")])
def test_a_bad_certificate_file_is_named(sealed, tmp_path, monkeypatch, name, cause):
    (tmp_path / "text.pem").write_text("Hello.")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / name))
    with pytest.raises(StepgraphError, match=f"{name}, which REQUESTS_CA_BUNDLE names: {cause}"):
        crawl(sealed, tmp_path / "out")


def test_a_failed_handshake_and_a_failed_proxy_are_not_called_unreachable(site, elsewhere, monkeypatch):
    def refuse(handler):
        """Both servers answer in plain HTTP, whatever they are sent."""
        handler.request.recv(65536)
        handler.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")

    fetcher = Fetcher(FetchSettings(retries=0, timeout=5, private_hosts=[f"127.0.0.2:{site.server_port}"]))
    fetcher.trust(site.url)
    monkeypatch.setattr(site.RequestHandlerClass, "handle", refuse)
    assert fetcher.get(site.url.replace("http:", "https:")).status == "tls_failed"
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", elsewhere.url)
    assert fetcher.get(f"https://127.0.0.2:{site.server_port}/").status == "proxy_failed"
