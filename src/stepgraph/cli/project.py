"""Commands that look after a project and its machine."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from stepgraph.errors import StepgraphError


def forget(
    url: Annotated[str, typer.Argument(help="A page, a medium, or the start of a URL followed by *.")],
) -> None:
    """Delete a URL from every crawl, and never fetch it again. Run it in the project's folder."""
    from stepgraph.crawl.exclusions import EXCLUDED
    from stepgraph.crawl.forget import forget_url

    if not EXCLUDED.parent.is_dir():
        raise StepgraphError(f"{EXCLUDED.parent}: no such folder; run this in the project's folder")
    removed = forget_url(url, EXCLUDED, Path("data"))
    print(f"{url} is listed in {EXCLUDED}. Commit that file.")
    for name, count in removed.items():
        print(f"Deleted {count} from the crawl of `{name}`. To rebuild without it: make run DATASET={name}")
    print(
        "DVC's cache and remote keep earlier runs: see docs/crawling.md."
        if removed
        else "No crawl here holds it."
    )


def fetch(
    out: Annotated[Path, typer.Option(help="A folder that the nodes can read.")] = Path("offline"),
) -> None:
    """Download all pretrained weights and public corpora, and print the settings that use them."""
    from stepgraph.offline import fetch_all

    for name, folder in fetch_all(out).items():
        print(f"export {name}={shlex.quote(str(folder))}")


def doctor() -> None:
    """Check ffmpeg, the GPU, faiss, the weights, the disk and DVC's remote, and say how to mend each."""
    from stepgraph.doctor import examine

    broken = False
    for name, finding in examine(Path()):
        print(f"{finding.state:<7} {name:<8} {finding.found}", flush=True)
        if finding.remedy:
            print(f"{'':<16} {finding.remedy}")
        broken |= finding.state == "broken"
    raise typer.Exit(broken)
