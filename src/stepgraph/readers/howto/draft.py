"""A step, while it is still the blocks that it is made of."""

from dataclasses import dataclass, field

from stepgraph.readers.blocks.tree import Block, flatten, joined_text

_MAX_CODE_CHARACTERS = 500


@dataclass
class Draft:
    """A step, as the blocks that it is made of."""

    blocks: list[Block]
    heading: Block | None = None
    first: Block = field(init=False)  # the block that began it, which is an item or a paragraph's first line

    def __post_init__(self) -> None:
        self.first = self.blocks[0]

    @property
    def parts(self) -> list[Block]:
        """Return the blocks that read as a step's text. Long listings do not, nor do tables beside prose."""
        blocks = list(flatten(self.blocks))
        has_prose = any(block.kind in ("line", "item") and block.text for block in blocks)
        return [
            block
            for block in blocks
            if not (block.kind == "row" and has_prose)
            and not (block.kind == "code" and len(block.text) > _MAX_CODE_CHARACTERS)
        ]

    @property
    def text(self) -> str:
        return joined_text(self.parts)

    @property
    def images(self) -> list[str]:
        return list(dict.fromkeys(image for block in flatten(self.blocks) for image in block.images))
