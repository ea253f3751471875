"""python -m pipelines.purge: delete every excluded page from DVC's cache and remote, and nothing else.

`dvc gc` would take all earlier runs with it, those of other data sets, branches and projects too.
"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from dvc.exceptions import DvcException
from dvc.repo import Repo

from pipelines.purge.runs import CurrentRun, current_runs
from pipelines.purge.search import Search
from pipelines.purge.stores import Stores
from stepgraph.cli.shared import Errors
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import read_text, write_text
from stepgraph.crawl.exclusions import EXCLUDED, Exclusions
from stepgraph.project.takedown.cache import clean_cache
from stepgraph.project.takedown.locks import no_refresh, no_run
from stepgraph.project.takedown.project import clean_idle_project, studio_home
from stepgraph.project.takedown.traces import Traces

PROJECT = Path()
LEFT = Path(".dvc/tmp/not-purged.txt")
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def purge(
    remote: Annotated[str | None, typer.Option(help="In place of the default remote.")] = None,
    home: Annotated[Path | None, typer.Option(help="Label Studio's folder, if not .label-studio.")] = None,
) -> None:
    """Delete the pages in datasets/excluded.txt from earlier runs, whose commits then lose those outs."""
    if not EXCLUDED.is_file():
        raise StepgraphError(f"{EXCLUDED}: no such file; run this in the project's folder")
    studio, errors, traces = studio_home(home), Errors(), Traces(Exclusions.read(EXCLUDED))
    with no_run(PROJECT), no_refresh(PROJECT), Repo(str(PROJECT)) as repo:
        stores, current = Stores(repo, remote), list(current_runs(PROJECT))
        search = Search(PROJECT, stores, current, traces)
        for run in current:
            _refuse_if_it_holds_a_page(run, search)
        for run in current:
            if run.dataset in search.datasets:
                _keep_safe(run, stores, search)
        # Earlier runs know of photos that the page no longer had, so the other files are searched again.
        clean_idle_project(PROJECT, studio, traces, errors.report)
        if search.files:
            clean_cache()
        left = _delete(stores, search)
        others = sorted(repo.config["remote"].keys() - {remote or repo.config["core"].get("remote")})
    for name in others:
        print(f"The remote `{name}` was not searched. To purge it, add --remote {name}.")
    LEFT.unlink(missing_ok=True)
    if left:
        write_text(LEFT, "".join(f"{path}\n" for path in left))
        cause = "another project may need them; delete them yourself once none does"
        errors.report(
            StepgraphError(f"{LEFT}: lists {len(left)} files that still hold a page, because {cause}")
        )
    raise typer.Exit(1 if errors else 0)


def _refuse_if_it_holds_a_page(run: CurrentRun, search: Search) -> None:
    """Refuse a run in use that holds a page, since its crawl may be the only copy of the others."""
    for stage in run.stages:
        with_pages = [path for path, md5 in stage.outs.items() if md5 in search.folders]
        for path in [*with_pages, *search.made_from_pages(stage)]:
            remedy = "remove it from your own corpus, and " * path.endswith("/corpora") + run.remedy
            raise StepgraphError(
                f"{run.place}: its {path} still holds an excluded page, so nothing is deleted; first {remedy}"
            )


def _keep_safe(run: CurrentRun, stores: Stores, search: Search) -> None:
    """Push the run that replaces the earlier ones, and prove that its crawl is whole before theirs go."""
    outs = {path: md5 for stage in run.stages for path, md5 in stage.outs.items()}
    keepers = stores.writable
    if stores.remote and stores.remote.md5s & search.files:
        folders = (md5 for path, md5 in outs.items() if not path.startswith("reports/"))
        stores.remote.take(search.objects(folders), stores.cache)
        keepers = [stores.remote]
    if (crawl := outs.get(path := f"data/{run.dataset}/crawl")) and not all(
        any(store.has(md5) for store in keepers) for md5 in search.objects([crawl])
    ):
        raise StepgraphError(
            f"{run.place}: its {path} is not whole in {keepers[-1].name}, so nothing is deleted; "
            "first run `dvc push` where it was made"
        )


def _delete(stores: Stores, search: Search) -> list[str]:
    """Delete the objects found, and return the paths of those that had to stay, now or earlier."""
    found = {store: store.md5s & search.files for store in stores.all}
    doomed = {
        store: found[store] and found[store] - search.objects(store.folders - search.ours)
        for store in stores.writable
    }
    for step in search.steps_of_deletion():
        for store, md5s in doomed.items():
            store.delete(step & md5s)
    for store, md5s in doomed.items():
        store.forget_runs(search.folders)
        store.delete(store.md5s & search.folders)
        print(f"Deleted {len(md5s)} files from {store.name}.")
    # The table that said whose they are has gone, so only the list knows them now.
    earlier = set(read_text(LEFT).splitlines()) if LEFT.exists() else set()
    paths = ((md5, store.odb.oid_to_path(md5)) for store in stores.all for md5 in store.md5s)
    return sorted(path for md5, path in paths if md5 in search.files or path in earlier)


if __name__ == "__main__":
    try:
        app()
    except (StepgraphError, DvcException) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
