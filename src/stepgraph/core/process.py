"""How a command or a stage ends when it fails: with one line, and no traceback."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import file_error


class _StandardOutput(io.FileIO):
    """A failed write raises an error that names no file, so this one adds the name."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            # Python flushes what is left as it exits, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            error.filename = "standard output"
            raise


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Wrap a whole program. Bad input, or a file that cannot be read or written, gives exit status 1."""
    if (text := sys.stdout) is sys.__stdout__ and text:
        raw = _StandardOutput(text.fileno(), "w", closefd=False)
        at_once = bool(text.line_buffering or text.write_through)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), text.encoding, text.errors, None, at_once)
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(1)  # the reader has all that it wants, as `head` has
    except StepgraphError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        if not isinstance(error.filename, str | Path):
            raise
        say(f"error: {file_error(Path(error.filename), error)}")
        sys.exit(1)
