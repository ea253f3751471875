"""Progress and warnings. They go to standard error, which leaves standard output to results."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
LOG_EVERY = 15  # seconds
PROGRESS = re.compile(r"(?P<indent> *)(?!warning|error)\S.*: (?P<done>\d+)(/(?P<total>\d+), [\d:]+ left)?")
_loops: list[str] = []  # the labels of those that are under way
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    """Print a message to standard error, with its control characters escaped.

    Messages quote users' files, which could otherwise send commands to the terminal.
    """
    tqdm.write(_CONTROL.sub(lambda match: repr(match[0])[1:-1], message), file=sys.stderr)


def progress(
    items: Iterable[T], label: str, total: int | None = None, size: Callable[[T], int] | None = None
) -> Iterator[T]:
    """Yield the items under a bar on a terminal, or with an occasional line in a log.

    With `size`, each item counts for that many, and the items must be a collection.
    """
    total = sum(map(size, items)) if size else len(items) if isinstance(items, Sized) else total
    with _bar(label, total) if sys.stderr.isatty() else _lines(label, total) as advance:
        for item in items:
            yield item
            advance(size(item) if size else 1)


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    with tqdm(desc=label, total=total, leave=False, delay=1) as bar:
        yield bar.update


@contextmanager
def _lines(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Report in the form of `PROGRESS`. A loop within another is indented, so that a reader can skip it."""
    indent, done = "  " * bool(_loops), 0
    start = last = time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last
        done += count
        if done and done != total and (now := time.monotonic()) - last > LOG_EVERY:
            left = total and tqdm.format_interval((now - start) * max(total - done, 0) / done)
            say(f"{indent}{label}: {done}" + (f"/{total}, {left} left" if total else ""))
            last = now

    _loops.append(label)
    try:
        yield advance
    finally:
        _loops.remove(label)
