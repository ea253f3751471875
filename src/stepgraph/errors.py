"""The errors that users see."""


class StepgraphError(Exception):
    """Bad input or set-up. Its message is one line that names the file and the cause."""


class VideoError(StepgraphError):
    """One video cannot be used. Others may be fine."""
