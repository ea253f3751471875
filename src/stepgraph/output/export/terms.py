"""Deciding which licences allow redistribution."""

import re
from collections.abc import Sequence

OPEN = ("CC0", "CC-BY", "CC-BY-SA", "MIT", "Apache", "public-domain")


def family(licence: str) -> str:
    """Return one name for a licence's spellings, versions and URLs: "cc-by-sa" for "CC BY-SA 3.0"."""
    text = licence.casefold().strip()
    if match := re.match(
        r"(?:https?://)?(?:www\.)?creativecommons\.org/(licenses|publicdomain)/([a-z-]+)", text
    ):
        text = (
            f"cc {match[2]}" if match[1] == "licenses" else "cc0" if match[2] == "zero" else "public domain"
        )
    words = [word for word in re.findall(r"[^\W_]+", text) if not re.fullmatch(r"v?\d+|licen[cs]e", word)]
    return "-".join(["cc", *words] if words[:1] == ["by"] else words)  # Instructables leaves the "CC" out


def is_allowed(licence: str | None, allowed: Sequence[str]) -> bool:
    """Tell whether a licence is among those allowed. Without a stated one, all rights are reserved."""
    return "any" in allowed or bool(licence and family(licence) in map(family, allowed))
