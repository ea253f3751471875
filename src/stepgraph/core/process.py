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
    """Standard output that adds its name to the error of a failed write, which otherwise names no file."""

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
    if (stdout := sys.stdout) is sys.__stdout__ and stdout:
        raw = _StandardOutput(stdout.fileno(), "w", closefd=False)
        line_buffering = bool(stdout.line_buffering or stdout.write_through)
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), stdout.encoding, stdout.errors, None, line_buffering
        )
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(1)  # The consumer has stopped reading, as `head` does.
    except StepgraphError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        if not isinstance(error.filename, str | Path):
            raise
        say(f"error: {file_error(Path(error.filename), error)}")
        sys.exit(1)
