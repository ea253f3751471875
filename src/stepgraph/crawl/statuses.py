"""What a URL's status means for the next attempt. docs/crawling.md lists the statuses."""


def _http(*codes: int) -> set[str]:
    return {f"http_{code}" for code in codes}


MOVED = _http(301, 302, 303, 307, 308)
REFUSED = _http(401, 402, 403)  # final
GONE = _http(404, 410)
RETRIED = _http(408, 429, *range(500, 600)) | {"unreachable", "timed_out", "cut_off"}
NOT_ASKED = {"over_budget", "postponed", "robots_unreachable", "no_permission", "excluded"}
UNSETTLED = RETRIED | NOT_ASKED  # the next run tries these again, even at the same snapshot
