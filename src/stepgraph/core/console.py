"""Progress and warnings. They go to standard error, which leaves standard output to results."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
LOG_EVERY = 15  # seconds
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    """Print a message to standard error, with its control characters escaped.

    Messages quote users' files, which could otherwise send commands to the terminal.
    """
    tqdm.write(_CONTROL.sub(lambda match: repr(match[0])[1:-1], message), file=sys.stderr)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items under a bar on a terminal, or with an occasional line in a log."""
    total = len(items) if isinstance(items, Sized) else total
    if sys.stderr.isatty():
        yield from tqdm(items, label, total, leave=False, delay=1)
        return
    last = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last > LOG_EVERY:
            say(f"{label}: {done}/{total}" if total else f"{label}: {done}")
            last = time.monotonic()
        yield item
