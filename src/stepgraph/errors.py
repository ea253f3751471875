"""The one error that users see."""


class StepgraphError(Exception):
    """Bad input or set-up. Its message is one line that names the file and the cause."""
