"""The errors that users see."""

from collections.abc import Callable


class StepgraphError(Exception):
    """Bad input or set-up. Its message is one line that names the file and the cause."""


class VideoError(StepgraphError):
    """One video cannot be used. Others may be fine."""


OnError = Callable[[StepgraphError], None]  # It is called for each bad item, so that the rest can go on.


def stop(error: StepgraphError) -> None:
    """Raise the error. This is the `OnError` for a caller that wants to stop at the first bad item."""
    raise error
