"""Notice a name that was probably meant to be one of ours."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from stepgraph.core.console import say

MIN_SIMILARITY = 0.8  # This catches `license` and `afer`, and lets `label` and `time` pass.


def warn_of_misspellings(names: Iterable[str], known: Collection[str], where: str, prefix: str = "") -> None:
    """Warn of each name that is close to a known one, since nothing will read the value under it."""
    for name in sorted(names):
        for meant in get_close_matches(name.lower(), known, 1, MIN_SIMILARITY):
            say(f"warning: {where}: `{prefix}{name}` is kept as your own field; did you mean `{meant}`?")
