"""Downloads from the Hugging Face hub, whose failures are named by their cause."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import close_session, constants, hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import logging as hub_logging

from stepgraph.core.errors import StepgraphError

REFUSALS = (401, 403)
CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE")
_OFFLINE_ADVICE = "set STEPGRAPH_WEIGHTS to a folder from `stepgraph fetch`"


def download(name: str, file: str, revision: str) -> Path:
    hub_logging.set_verbosity_error()  # public models need no token, but the client asks for one
    with _trusting_named_certificates():
        try:
            return Path(_with_or_without_token(name, file, revision))
        except Exception as error:  # the client's network errors have no common base
            raise StepgraphError(f"{name}: cannot download {file}: {_cause(error)}") from error


def _with_or_without_token(name: str, file: str, revision: str) -> str:
    """A token raises the rate limit, and a private mirror may need it. An expired one is only in the way."""
    try:
        return hf_hub_download(name, file, revision=revision)
    except Exception as error:
        if _status(error) not in REFUSALS:
            raise
    return hf_hub_download(name, file, revision=revision, token=False)


@contextmanager
def _trusting_named_certificates() -> Iterator[None]:
    """The hub's clients, one of which is not in Python, read only SSL_CERT_FILE. It stands for all here."""
    bundles, errors = [], []
    for place, variable in {own: name for name in CERTIFICATE_VARIABLES if (own := os.getenv(name))}.items():
        try:
            bundles.append(_certificates(Path(place)))
        except OSError as error:
            cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            errors.append(f"{place}, which {variable} names: {cause}")
    if errors and not bundles:
        raise StepgraphError(errors[0])
    if not bundles:
        yield
        return
    before = os.environ.get("SSL_CERT_FILE")
    with tempfile.TemporaryDirectory() as folder:
        (joined := Path(folder, "certificates.pem")).write_bytes(b"\n".join(bundles))
        os.environ["SSL_CERT_FILE"] = str(joined)
        close_session()  # an earlier client would go on with its own certificates
        try:
            yield
        finally:
            del os.environ["SSL_CERT_FILE"]
            os.environ.update({} if before is None else {"SSL_CERT_FILE": before})


def _certificates(place: Path) -> bytes:
    """As with requests, a folder holds them under OpenSSL's hashed names."""
    files = sorted(place.glob("*.[0-9]")) if place.is_dir() else [place]
    for file in files:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)  # which refuses a bad one
    return b"\n".join(file.read_bytes() for file in files)


def _chain(error: BaseException | None) -> list[BaseException]:
    """The client wraps nearly every failure in one that blames the connection."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _status(error: BaseException) -> int | None:
    return next((own.response.status_code for own in _chain(error) if isinstance(own, HfHubHTTPError)), None)


def _cause(error: BaseException) -> str:
    hub = constants.ENDPOINT.rpartition("@")[2]  # without a mirror's password
    if (status := _status(error)) in REFUSALS:
        return f"{hub} refuses it (HTTP {status}); if it needs a token, put a valid one in HF_TOKEN"
    if status:
        return f"{hub} answers HTTP {status}; try again later, or {_OFFLINE_ADVICE}"
    chain = _chain(error)
    for own in chain:
        if isinstance(own, ssl.SSLCertVerificationError):
            return (
                f"the TLS certificate of {hub} is not trusted ({own.verify_message}); "
                "behind a proxy, name its certificate in REQUESTS_CA_BUNDLE or SSL_CERT_FILE"
            )
        if isinstance(own, ssl.SSLError) and own.errno == ssl.SSL_ERROR_SSL:
            return f"TLS with {hub} failed ({own.reason})"
        if isinstance(own, OfflineModeIsEnabled):
            return f"HF_HUB_OFFLINE is set; unset it, or {_OFFLINE_ADVICE}"
        if isinstance(own, OSError) and own.filename:
            return f"{own.filename}: {own.strerror}"
    detail = " ".join(str(chain[-1]).split()) or type(chain[-1]).__name__
    if any(kind.__name__ == "TransportError" for own in chain for kind in type(own).__mro__):
        return f"{hub} cannot be reached ({detail}); without internet, {_OFFLINE_ADVICE}"
    return detail
