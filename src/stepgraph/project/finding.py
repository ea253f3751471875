"""What one of `doctor`'s checks found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "warning", "broken"]
    found: str
    remedy: str = ""
