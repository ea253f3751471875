"""Limits and guards, against loopback servers of our own."""

import gzip
import shutil
import socket
import ssl
import subprocess
from email.utils import formatdate
from time import time

import pytest
from helpers import document
from loopback import CUT, DRIP, DRIPPED_HEADER, ENDLESS, HANG_UP, SILENT, Server, raw, status
from websites import png

from stepgraph.core.errors import StepgraphError
from stepgraph.core.procedure import Step
from stepgraph.crawl.fetch import Fetcher, Reply
from stepgraph.crawl.images import local_images
from stepgraph.crawl.settings import FetchSettings
from stepgraph.crawl.transport import is_public


def get(site, path="/a", **settings):
    fetcher = Fetcher(FetchSettings(**{"retries": 0, "back_off": 0, "max_megabytes": 1} | settings))
    fetcher.trust(site.url)
    with fetcher.session:
        return fetcher.get(site.url + path)


@pytest.mark.parametrize(
    ("reply", "settings", "outcome"),
    [
        (CUT, {}, "cut_off"),
        (HANG_UP, {}, "unreachable"),
        (SILENT, {"timeout": 0.2}, "timed_out"),
        (DRIP, {"deadline": 0.3}, "timed_out"),
        (DRIPPED_HEADER, {"deadline": 0.3}, "timed_out"),
        (ENDLESS, {}, "too_large"),
        (status(200, Content_Length=10**12), {}, "too_large"),
        (status(200, gzip.compress(bytes(10**7)), Content_Encoding="gzip"), {}, "too_large"),
        (status(200, b"plain", Content_Encoding="gzip"), {}, "cut_off"),
        (status(302, Location="/a"), {}, "too_many_redirects"),
        (status(302), {}, "http_302"),
        (status(302, Location="http://[bad"), {}, "bad_url"),
        (status(302, Location="file:///nothing/here"), {}, "not_http"),
    ],
)
def test_each_fault_has_a_status(site, reply, settings, outcome):
    site.replies["/a"] = reply
    assert get(site, **settings).status == outcome


def test_a_redirect_is_followed_without_reading_its_body(site):
    site.replies["/a"] = raw("HTTP/1.1 301 Moved\r\nLocation: /café\r\n\r\n".encode(), b"x" * 65536, 0, 10**6)
    site.replies["/caf%C3%A9"] = b"here"
    assert get(site)[::3] == ("ok", f"{site.url}/caf%C3%A9")


@pytest.mark.parametrize(("code", "requests"), [(401, 1), (402, 1), (403, 1), (404, 1), (429, 3), (500, 3)])
def test_only_passing_faults_are_retried(site, code, requests):
    site.replies["/a"] = code
    assert (get(site, retries=2).status, len(site.log)) == (f"http_{code}", requests)


def test_back_off_doubles_and_obeys_retry_after(site):
    site.replies["/a"], site.faults["/a"] = b"ok", [500, 500, status(429, Retry_After=1)]
    assert get(site, retries=3, back_off=0.1).content == b"ok"
    gaps = [b.time - a.time for a, b in zip(site.log, site.log[1:], strict=False)]
    assert all(gap >= least for gap, least in zip(gaps, [0.1, 0.2, 1], strict=True))


def test_retry_after_may_be_a_date_or_nonsense():
    def wait(value):
        return Reply("http_503", headers={"Retry-After": value}).retry_after

    assert 3000 < wait(formatdate(time() + 3600, usegmt=True)) <= 3600
    assert [wait("soon"), wait("-5"), wait(formatdate(0, usegmt=True))] == [0, 0, 0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
def test_a_redirect_cannot_reach_a_private_address_that_the_user_did_not_name(site, elsewhere, host):
    site.replies["/a"] = status(302, Location=f"http://{host}:{elsewhere.server_port}/secret")
    assert (get(site).status, elsewhere.log) == ("private_address", [])


def test_a_named_private_host_is_reached(site, elsewhere):
    site.replies["/a"], elsewhere.replies["/b"] = status(302, Location=f"{elsewhere.url}/b"), b"shared"
    assert get(site, private_hosts=[f"127.0.0.1:{elsewhere.server_port}"]).content == b"shared"


def test_a_name_is_judged_by_its_address_and_is_looked_up_once(site, elsewhere, monkeypatch):
    look_up, names = socket.getaddrinfo, []

    def to_loopback(host, *arguments, **options):
        names.append(host)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    monkeypatch.setenv("no_proxy", "*")
    host = f"photos.example:{elsewhere.server_port}"
    site.replies["/a"], elsewhere.replies["/b"] = status(302, Location=f"http://{host}/b"), b"photo"
    assert (get(site).status, elsewhere.log) == ("private_address", [])
    names.clear()
    assert (get(site, private_hosts=[host]).content, names.count("photos.example")) == (b"photo", 1)


def test_a_proxy_is_used_and_is_no_way_round_the_guard(site, elsewhere, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", site.url)
    address = f"127.0.0.2:{elsewhere.server_port}"
    site.replies[f"http://{address}/a"] = b"relayed"
    assert Fetcher(FetchSettings()).get(f"http://{address}/a").status == "private_address"
    assert Fetcher(FetchSettings(private_hosts=[address])).get(f"http://{address}/a").content == b"relayed"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_https_checks_the_certificate_against_the_name_and_keeps_the_deadline(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(
        ["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with Server(context) as site:
        site.replies |= {"/a": b"sealed", "/slow": DRIP}
        site.url = f"https://localhost:{site.server_port}"
        assert (get(site).content, get(site, "/slow", deadline=0.3).status) == (b"sealed", "timed_out")
        site.url = f"https://127.0.0.1:{site.server_port}"
        assert get(site).status == "untrusted_certificate"


def test_which_addresses_are_public():
    """No connection is made."""
    private = "10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert not any(map(is_public, f"{private} {wrapped}".split()))
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


def test_no_password_of_the_users_is_sent(site, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    get(site)
    assert "Authorization" not in site.log[0].headers


def test_a_users_image_urls_are_fetched_and_a_bad_one_is_named(site, tmp_path):
    site.replies["/a.png"] = png()
    good, bad = (document(Step(text="x", images=[f"{site.url}/{name}"])) for name in ("a.png", "b.png"))
    (file,) = local_images([good], tmp_path / "in.jsonl", tmp_path / "got").values()
    assert (tmp_path / file).read_bytes() == png()
    with pytest.raises(StepgraphError, match=r"in\.jsonl: doc, steps\[0\]: http://.*/b\.png: .*http_404"):
        local_images([bad], tmp_path / "in.jsonl", tmp_path / "got")
