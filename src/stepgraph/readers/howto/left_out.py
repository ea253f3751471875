"""Telling the user which text a reader did not use."""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from stepgraph.core.console import say


class LeftOut(NamedTuple):
    """A run of blocks that are not in the record, all for one reason."""

    reason: str
    texts: list[str]
    first_line: int = 0  # 0 where the source has no lines to count
    last_line: int = 0


def warn(name: str, left_out: Iterable[LeftOut]) -> None:
    for run in left_out:
        lines = "-".join(str(line) for line in dict.fromkeys([run.first_line, run.last_line]) if line)
        ends = (textwrap.shorten(text[:200], 60, placeholder="…") or text[:60] for text in run.texts)
        first, *others = [f'"{text}"' for text in ends]
        quoted = ", ".join([first, *others]) if len(others) < 4 else f"{first} to {others[-1]}"
        say(f"warning: {name}{lines and ':'}{lines}: left out, as {run.reason}: {quoted}")
