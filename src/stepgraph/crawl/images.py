"""The images that a user's own procedures name."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from stepgraph.core.console import progress
from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.procedure import Procedure
from stepgraph.crawl.fetch import Fetcher
from stepgraph.crawl.settings import FetchSettings
from stepgraph.storage.images import open_image
from stepgraph.storage.media import is_url, store


def local_images(
    procedures: Sequence[Procedure],
    source: Path,
    downloads: Path,
    report: OnError | None = None,
) -> dict[str, str]:
    """A readable file for each image. URLs are fetched into `downloads`. Errors name `source`.

    With `report`, each error goes there once, and its image is left out.
    """
    fetcher = Fetcher(FetchSettings())
    files: dict[str, str] = {}
    unreadable = set()
    for procedure in progress(procedures, f"images of {source.name}"):
        for number, step in enumerate(procedure.steps):
            for place in step.images:
                if place in files or place in unreadable:
                    continue
                try:
                    files[place] = place
                    if is_url(place):
                        files[place] = str(store(fetcher.require(place), urlsplit(place).path, downloads))
                    open_image(files[place])
                except StepgraphError as error:
                    cause = str(error).replace(files.pop(place), place)
                    named = StepgraphError(f"{source}: {procedure.id}, steps[{number}]: {cause}")
                    if not report:
                        raise named from None
                    report(named)
                    unreadable.add(place)
    return files
