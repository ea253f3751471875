"""The account of which blocks were used, which is why no text can go missing in silence."""

from collections.abc import Iterable
from itertools import groupby

from stepgraph.readers.blocks.tree import Block, flatten
from stepgraph.readers.howto.left_out import LeftOut

INTRODUCTION = "an introduction"
_BY_KIND = {"heading": "a heading", "row": "a table", "code": "code", "struck": "struck out"}


class Ledger:
    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = [block for block in flatten(blocks) if block.text]
        self._used: set[Block] = set()
        self._reasons: dict[Block, str] = {}

    def use(self, blocks: Iterable[Block | None]) -> None:
        self._used.update(filter(None, blocks))

    def explain(self, blocks: Iterable[Block], reason: str) -> None:
        """Give the reason to report for the blocks and all that they hold, unless they come to be used."""
        self._reasons.update(dict.fromkeys(flatten(blocks), reason))

    def left_out(self) -> list[LeftOut]:
        runs = [(reason, list(run)) for reason, run in groupby(self._blocks, self._reason) if reason]
        return [LeftOut(reason, [b.text for b in run], run[0].line, run[-1].line) for reason, run in runs]

    def _reason(self, block: Block) -> str | None:
        if block in self._used:
            return None
        return self._reasons.get(block) or _BY_KIND.get(block.kind, "not among the steps")
