"""What a URL's status means for the next attempt. docs/crawling.md lists the statuses."""


def _http(*codes: int) -> set[str]:
    return {f"http_{code}" for code in codes}


MOVED = _http(301, 302, 303, 307, 308)
REFUSED = _http(401, 402, 403)  # A refusal is final.
GONE = _http(404, 410) | {"missing_page", "unlisted"}
UNUSABLE = {"unusable_page", "unusable_listing", "unusable_sitemap"}
NOT_CONNECTED = {"untrusted_certificate", "tls_failed", "proxy_failed"}
RETRIED = _http(408, 429, *range(500, 600)) | {"unreachable", "timed_out", "cut_off"}
RETRIED |= {"tls_failed", "proxy_failed"}
NOT_ASKED = {"over_budget", "postponed", "robots_unreachable", "no_permission", "excluded"}
UNSETTLED = RETRIED | NOT_CONNECTED | NOT_ASKED  # The next run tries these again, even at the same snapshot.
NO_ROBOTS_FILE = _http(204, *range(400, 500)) - RETRIED

ADVICE = {
    "untrusted_certificate": "put a TLS proxy's certificate in REQUESTS_CA_BUNDLE or SSL_CERT_FILE",
    "proxy_failed": "check the proxy in https_proxy and http_proxy",
}


def explained(status: str) -> str:
    return f"{status}: {ADVICE[status]}" if status in ADVICE else status
