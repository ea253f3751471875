"""The errors that users see."""

from collections.abc import Callable


class StepgraphError(Exception):
    """Bad input or set-up. Its message is one line that names the file and the cause."""


class VideoError(StepgraphError):
    """One video cannot be used. Others may be fine."""


OnError = Callable[[StepgraphError], None]  # hears of one bad item, so that the rest can be done


def stop(error: StepgraphError) -> None:
    """The `OnError` of a caller who wants all or nothing."""
    raise error
