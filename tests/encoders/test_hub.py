"""Downloads of pretrained models, from a mock of the hub on loopback."""

import json
import os
import shutil
import ssl
import subprocess
import sys

import pytest
from loopback import Server

REVISION = "a" * 40
FILE = f"/maker/model/resolve/{REVISION}/weights"
# The client reads its settings when it is imported, so downloads run in a process of their own.
DOWNLOADS = f"""
import json, os, sys, tempfile, time
from huggingface_hub import close_session, constants
from stepgraph.core.errors import StepgraphError
from stepgraph.encoders.pretrained import Pretrained
time.sleep = lambda _: None  # The client would wait between retries.
for variables in json.loads(sys.argv[2]):
    constants.HF_HUB_CACHE = tempfile.mkdtemp(dir=sys.argv[1])
    os.environ.update(variables)
    before = dict(os.environ)
    try:
        print((Pretrained("maker/model", "{REVISION}", ("weights",)).folder() / "weights").read_text())
    except StepgraphError as error:
        print(error)
    assert os.environ == before
    for name in variables:
        del os.environ[name]
    close_session()
"""


def serve(server, tokens=(None, "Bearer valid"), status=200):
    def reply(handler):
        handler.send_response(status if handler.headers["Authorization"] in tokens else 401)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": '"1"', "Content-Length": "6"}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(b"loaded" * (handler.command == "GET"))

    class Handler(server.RequestHandlerClass):
        do_HEAD = server.RequestHandlerClass.do_GET

    server.RequestHandlerClass, server.replies[FILE] = Handler, reply


def downloads(url, folder, *variables):
    """Return what comes of a download under each set of environment variables."""
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HF_ENDPOINT": url, "HF_HOME": str(folder), "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", DOWNLOADS, folder, json.dumps(variables, default=str)]
    return subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines()


def test_an_expired_token_does_not_stop_a_public_download(site, tmp_path):
    serve(site)
    assert downloads(site.url, tmp_path, {"HF_TOKEN": "expired"}, {}) == ["loaded", "loaded"]


def test_a_mirror_that_needs_a_token_gets_it_and_a_refusal_names_it(site, tmp_path):
    serve(site, tokens=["Bearer valid"])
    valid, expired = downloads(site.url, tmp_path, {"HF_TOKEN": "valid"}, {"HF_TOKEN": "expired"})
    assert valid == "loaded" and "HTTP 401" in expired and "HF_TOKEN" in expired and "internet" not in expired


def test_only_a_failed_connection_is_blamed_on_the_internet(tmp_path):
    with Server() as site:
        serve(site, status=503)
        (busy,) = downloads(site.url, tmp_path, {})
    (closed,) = downloads(site.url, tmp_path, {})
    assert "HTTP 503" in busy and "internet" not in busy
    assert "cannot be reached" in closed and "without internet" in closed


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificates")
def test_either_variable_names_a_certificate_and_a_tls_failure_is_called_one(tmp_path):
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    )
    for name in ("ours", "other"):
        files = ["-subj", f"/CN={name}", "-keyout", tmp_path / f"{name}.key", "-out", tmp_path / name]
        subprocess.run(["openssl", *options.split(), *files], check=True, capture_output=True)
    ours, other = tmp_path / "ours", tmp_path / "other"
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(ours, tmp_path / "ours.key")
    with Server(context) as site:
        serve(site)
        *trusted, untrusted, missing = downloads(
            site.url.replace("http", "https"),
            tmp_path,
            {"REQUESTS_CA_BUNDLE": ours},
            {"SSL_CERT_FILE": ours},
            {"REQUESTS_CA_BUNDLE": ours, "SSL_CERT_FILE": other},
            {"REQUESTS_CA_BUNDLE": other, "SSL_CERT_FILE": ours},
            {"REQUESTS_CA_BUNDLE": ours, "SSL_CERT_FILE": tmp_path / "gone"},
            {},
            {"SSL_CERT_FILE": tmp_path / "gone"},
        )
    assert trusted == ["loaded"] * 5
    assert (
        "TLS certificate" in untrusted and "REQUESTS_CA_BUNDLE" in untrusted and "internet" not in untrusted
    )
    assert missing == f"{tmp_path / 'gone'}, which SSL_CERT_FILE names: No such file or directory"
