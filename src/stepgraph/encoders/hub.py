"""Downloads from the Hugging Face hub, with errors that name the cause of a failure."""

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
    hub_logging.set_verbosity_error()  # Public models need no token, but the client asks for one.
    with _trusting_named_certificates():
        try:
            return Path(_with_or_without_token(name, file, revision))
        except Exception as error:  # The client's network errors have no common base.
            raise StepgraphError(f"{name}: cannot download {file}: {_cause(error)}") from error


def _with_or_without_token(name: str, file: str, revision: str) -> str:
    """Download with the user's token, and again without it if the hub refuses.

    A token raises the rate limit, and a private mirror may need it, but an expired one blocks public files.
    """
    try:
        return hf_hub_download(name, file, revision=revision)
    except Exception as error:
        if _status(error) not in REFUSALS:
            raise
    return hf_hub_download(name, file, revision=revision, token=False)


@contextmanager
def _trusting_named_certificates() -> Iterator[None]:
    """Point SSL_CERT_FILE at the certificates of all `CERTIFICATE_VARIABLES` for a while.

    The hub's clients, one of which is not in Python, read only that variable.
    """
    bundles, errors = [], []
    for path, variable in {
        value: name for name in CERTIFICATE_VARIABLES if (value := os.getenv(name))
    }.items():
        try:
            bundles.append(_certificates(Path(path)))
        except OSError as error:
            cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            errors.append(f"{path}, which {variable} names: {cause}")
    if errors and not bundles:
        raise StepgraphError(errors[0])
    if not bundles:
        yield
        return
    before = os.environ.get("SSL_CERT_FILE")
    with tempfile.TemporaryDirectory() as folder:
        (joined := Path(folder, "certificates.pem")).write_bytes(b"\n".join(bundles))
        os.environ["SSL_CERT_FILE"] = str(joined)
        close_session()  # An earlier client would keep its own certificates.
        try:
            yield
        finally:
            del os.environ["SSL_CERT_FILE"]
            os.environ.update({} if before is None else {"SSL_CERT_FILE": before})


def _certificates(path: Path) -> bytes:
    """Read a file or folder of certificates. As with requests, a folder uses OpenSSL's hashed names."""
    files = sorted(path.glob("*.[0-9]")) if path.is_dir() else [path]
    for file in files:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)  # This raises for a bad file.
    return b"\n".join(file.read_bytes() for file in files)


def _chain(error: BaseException | None) -> list[BaseException]:
    """Return an error and its causes.

    The client wraps nearly every failure in one that blames the connection.
    """
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _status(error: BaseException) -> int | None:
    return next(
        (cause.response.status_code for cause in _chain(error) if isinstance(cause, HfHubHTTPError)), None
    )


def _cause(error: BaseException) -> str:
    hub = constants.ENDPOINT.rpartition("@")[2]  # This leaves out a mirror's password.
    if (status := _status(error)) in REFUSALS:
        return f"{hub} refuses it (HTTP {status}); if it needs a token, put a valid one in HF_TOKEN"
    if status:
        return f"{hub} answers HTTP {status}; try again later, or {_OFFLINE_ADVICE}"
    chain = _chain(error)
    for cause in chain:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"the TLS certificate of {hub} is not trusted ({cause.verify_message}); "
                "behind a proxy, name its certificate in REQUESTS_CA_BUNDLE or SSL_CERT_FILE"
            )
        if isinstance(cause, ssl.SSLError) and cause.errno == ssl.SSL_ERROR_SSL:
            return f"TLS with {hub} failed ({cause.reason})"
        if isinstance(cause, OfflineModeIsEnabled):
            return f"HF_HUB_OFFLINE is set; unset it, or {_OFFLINE_ADVICE}"
        if isinstance(cause, OSError) and cause.filename:
            return f"{cause.filename}: {cause.strerror}"
    detail = " ".join(str(chain[-1]).split()) or type(chain[-1]).__name__
    if any(kind.__name__ == "TransportError" for cause in chain for kind in type(cause).__mro__):
        return f"{hub} cannot be reached ({detail}); without internet, {_OFFLINE_ADVICE}"
    return detail
