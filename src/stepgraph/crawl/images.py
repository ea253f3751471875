"""The images that a user's own procedures name."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from stepgraph.console import progress
from stepgraph.crawl.fetch import Fetcher
from stepgraph.crawl.settings import FetchSettings
from stepgraph.errors import StepgraphError
from stepgraph.procedure import Procedure
from stepgraph.storage.images import open_image
from stepgraph.storage.media import is_url, store


def local_images(procedures: Sequence[Procedure], source: Path, downloads: Path) -> dict[str, str]:
    """A readable file for each image. URLs are fetched into `downloads`. Errors name `source`."""
    fetcher = Fetcher(FetchSettings())
    files: dict[str, str] = {}
    for procedure in progress(procedures, f"images of {source.name}"):
        for number, step in enumerate(procedure.steps):
            for place in step.images:
                if place in files:
                    continue
                try:
                    files[place] = place
                    if is_url(place):
                        files[place] = str(store(fetcher.require(place), urlsplit(place).path, downloads))
                    open_image(files[place])
                except StepgraphError as error:
                    cause = str(error).replace(files[place], place)
                    raise StepgraphError(f"{source}: {procedure.id}, steps[{number}]: {cause}") from None
    return files
