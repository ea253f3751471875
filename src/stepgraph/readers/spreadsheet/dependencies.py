"""The steps that a cell names, as people write them: `1, 2`, `Step 1 and 3`, `1-3` or `none`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_NONE = {"", "-", "none", "nothing", "n/a", "na", "no", "[]"}
_BETWEEN = re.compile(r"[\s,;&+|\[\]]+|\band\b")
_MAX_CHARACTERS = 5_000


def plain_number(number: str) -> str:
    """Return a step's number in one spelling, so that `Step 2`, `#2`, `2.` and pandas' `2.0` agree."""
    number = re.sub(r"[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", number)).lower()
    number = re.sub(r"\bsteps?(?![a-z])|#", "", number).strip()
    return re.sub(r"^0*(\d{1,9})(?:\.0*|\)|:)?$", r"\1", number)


class Numbering:
    """A document's step numbers: those in its column of numbers, or else its rows counted from 1."""

    def __init__(self, numbers: Sequence[str]) -> None:
        self._is_stated = any(numbers)
        self._positions = defaultdict[str, list[int]](list)
        for position, number in enumerate(numbers):
            self._positions[plain_number(number) if self._is_stated else str(position + 1)].append(position)

    def earlier_steps(self, cell: str, step: int) -> list[int]:
        """Return the positions, from 0, that the cell of `step` names. Raise ValueError with any doubt."""
        if len(cell) > _MAX_CHARACTERS:
            raise ValueError(f"is over {_MAX_CHARACTERS:,} characters")
        text = " ".join(plain_number(cell).split())
        if text in _NONE:
            return []
        text = re.sub(r" ?- ?| to ", "-", text) if text not in self._positions else text
        found = set[int]()
        for name in [text] if text in self._positions else filter(None, _BETWEEN.split(text)):
            first, _, last = (name, "", "") if plain_number(name) in self._positions else name.partition("-")
            start, end = self._position(first, name), self._position(last or first, name)
            if end < start:
                raise ValueError(f"has the range {name}, which runs backward")
            if end >= step:
                raise ValueError(f"names {name}, which is not an earlier step; {self._rule}")
            found.update(range(start, end + 1))
        return sorted(found)

    @property
    def _rule(self) -> str:
        if self._is_stated:
            return "steps go by the column of numbers"
        return "each document's steps count from 1, unless a column `number` numbers them"

    def _position(self, number: str, name: str) -> int:
        positions = self._positions.get(plain_number(number), []) if number else []
        if len(positions) > 1:
            raise ValueError(
                f"names {number}, which is the number of {len(positions)} steps; number them apart"
            )
        if positions:
            return positions[0]
        if re.fullmatch(r"\d+([./:-]\d+)+|\d+-[a-z]{3}|[a-z]{3}-\d+", name) and not re.fullmatch(
            r"\d+-\d+", name
        ):
            raise ValueError(
                "may have been turned into a decimal or a date; type it again with semicolons, as 1; 2"
            )
        if number == "0":
            raise ValueError(f"names step 0, but {self._rule}; for none, leave the cell empty")
        raise ValueError(f"names {name}, which is no step of its document; {self._rule}")
