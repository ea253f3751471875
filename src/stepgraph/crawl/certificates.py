"""The certificate authorities that a request trusts."""

import os
import ssl
from pathlib import Path

from urllib3.util import create_urllib3_context

from stepgraph.core.errors import StepgraphError

VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE")


def named_authorities() -> tuple[str, ssl.SSLContext] | None:
    """Return one CA bundle that the environment names, and a context that trusts every named bundle.

    By itself, requests ignores SSL_CERT_FILE, and blames a bad file on every host in turn.
    """
    bundles = {path: name for name in VARIABLES if (path := os.environ.get(name))}
    context, loaded, errors = create_urllib3_context(), [], []
    for path, variable in bundles.items():
        try:
            context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path, None)))
            loaded.append(path)
        except OSError as error:
            cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            errors.append(f"{path}, which {variable} names: {cause}")
    if errors and not loaded:
        raise StepgraphError(errors[0])
    return (loaded[0], context) if loaded else None
