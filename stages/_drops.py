"""Tell the user which of their own files a stage has dropped."""

from collections.abc import Sequence
from pathlib import Path

from stepgraph.core.console import say

MAX_NAMED = 10


def warn_of_drops(drops: Sequence[tuple[str, str]], listing: Path) -> None:
    """Print the first documents with their causes, and point to the `listing` for the rest."""
    for name, cause in drops[:MAX_NAMED]:
        say(f"warning: {name}: is left out: {cause}")
    if len(drops) > MAX_NAMED:
        say(f"warning: {len(drops) - MAX_NAMED} more of your documents are left out; see {listing}")
