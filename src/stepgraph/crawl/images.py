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
    """Return a readable file for each image. URLs are fetched into `downloads`. Errors name `source`.

    With `report`, each error goes there once, and its image is left out.
    """
    fetcher = Fetcher(FetchSettings())
    files: dict[str, str] = {}
    unreadable = set()
    for procedure in progress(procedures, f"images of {source.name}"):
        for number, step in enumerate(procedure.steps):
            for location in step.images:
                if location in files or location in unreadable:
                    continue
                try:
                    files[location] = location
                    if is_url(location):
                        files[location] = str(
                            store(fetcher.require(location), urlsplit(location).path, downloads)
                        )
                    open_image(files[location])
                except StepgraphError as error:
                    cause = str(error).replace(files.pop(location), location)
                    located_error = StepgraphError(f"{source}: {procedure.id}, steps[{number}]: {cause}")
                    if not report:
                        raise located_error from None
                    report(located_error)
                    unreadable.add(location)
    return files
