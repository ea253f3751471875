"""Reading the tables that `stepgraph export` writes, whose rows hold their images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stepgraph.storage import media
from stepgraph.storage.parquet import open_table, stamped

FORMAT_VERSION = 1
WHOLE, LINKS = "published", "published links"  # the stamps of the two forms


def published_rows(path: Path, images: Path) -> Iterator[dict[str, Any]]:
    """Yield the rows of a `whole` table as records, with their images saved in the folder `images`."""
    file = open_table(path, stamped({}, WHOLE, FORMAT_VERSION))
    for group in range(file.num_row_groups):
        for row in file.read_row_group(group).to_pylist():
            for step in row["steps"]:
                step["images"] = [
                    str(media.store(image["bytes"], image["path"], images)) for image in step["images"]
                ]
            yield row
