"""DVC in the worktree: the user's cache and remote, the last good run's outs, and the order of the stages."""

import shutil
from contextlib import suppress
from pathlib import Path

import networkx as nx
from dvc.config import Config
from dvc.repo import Repo
from dvc.stage import PipelineStage

from pipelines import objects
from pipelines.refresh.commands import Commands
from pipelines.refresh.worktree import Worktree
from pipelines.restore import locked_crawl, name_default_remote
from stepgraph.core.console import progress, say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import read_text
from stepgraph.project.remote import CONFIG, REMOTES, name_remote, storage_url
from stepgraph.project.runs.stored import StoredRun


def share_settings(tree: Worktree) -> None:
    """Give the worktree the checkout's cache and remotes, credentials too."""
    name_default_remote(tree.project)
    if (url := storage_url(read_text(tree.project / CONFIG)) or "").startswith(REMOTES):
        name_remote(tree.folder, url)  # The refresh's commit then says where its data is.
    with Repo(str(tree.project)) as repo:
        ours, cache = repo.config.read(), repo.cache.local_cache_dir
    if not ours["core"].get("remote"):
        raise StepgraphError("DVC has no default remote to push to; add one with `dvc remote add --default`")
    (local := tree.folder / ".dvc" / "config.local").unlink(missing_ok=True)
    local.touch(0o600)
    with Config(str(local.parent)).edit("local") as theirs:
        theirs["core"]["remote"] = ours["core"]["remote"]
        theirs["remote"], theirs["cache"] = ours["remote"], ours["cache"] | {"dir": cache}
    for name in ("rwlock", "rwlock.lock"):  # A killed run, perhaps on another node, may have left them.
        (local.parent / "tmp" / name).unlink(missing_ok=True)


def remove_damaged_objects(repo: Repo) -> None:
    md5s = [path.parent.name + path.name for path in sorted(Path(repo.cache.local.path).glob("??/*"))]
    finished = [md5 for md5 in md5s if len(md5.removesuffix(".dir")) == 32]
    objects.remove_damaged(repo.cache.local, progress(finished, "checking DVC's cache"))


def stages_in_order(repo: Repo, tree: Worktree, until: str | None) -> list[PipelineStage]:
    """Return the stages up to `until`, in the order of DVC's graph, and otherwise as dvc.yaml lists them.

    Those that train come together, so that a cluster can run them side by side.
    """
    stages = [stage for stage in repo.index.stages if Path(stage.path) == tree.folder / tree.pipeline]
    graph = repo.index.graph.subgraph(stages).reverse()
    ordered = list(nx.lexicographical_topological_sort(graph, key=lambda s: (not trains(s), stages.index(s))))
    if not until:
        return ordered
    if until not in (names := [stage.name for stage in ordered]):
        raise StepgraphError(f"{tree.pipeline}: has no stage {until}; choose from {', '.join(names)}")
    return ordered[: names.index(until) + 1]


def trains(stage: PipelineStage) -> bool:
    return bool(stage.name.startswith("train_"))


def is_current(stage: PipelineStage) -> bool:
    """Tell whether a stage is up to date, without the seconds that it takes to start DVC."""
    with stage.repo.lock:
        return not stage.changed()


def restore_crawl(repo: Repo, tree: Worktree) -> None:
    """Restore the last good crawl. The worktree's may be an only copy, so it goes to the cache first."""
    folder = tree.folder / tree.crawl
    if crawl := locked_crawl(StoredRun(tree.project, tree.dataset, tree.last_good)):
        crawl.check_out(repo, folder)
        return
    if folder.is_dir():
        say(f"{folder}: no good run names this crawl. It is in DVC's cache, as {objects.save(repo, folder)}")
        shutil.rmtree(folder)
    if (sites := tree.project / tree.crawl / "sites").is_dir():  # The user has crawled, and not committed.
        shutil.copytree(sites, folder / "sites")


def restore_results(tree: Worktree, commands: Commands, stages: list[PipelineStage]) -> None:
    """Restore the last good run's other outs. One that is lost is made again by its stage."""
    locked = [stage for stage in stages if stage.name != "crawl" and any(out.hash_info for out in stage.outs)]
    if not (targets := [f"{tree.pipeline}:{stage.name}" for stage in locked]):
        return
    try:
        commands.dvc("checkout", "--force", "--quiet", *targets)
    except StepgraphError:
        say("some of the last good run is not in DVC's cache; pulling it")
        with suppress(StepgraphError):
            commands.dvc("pull", "--force", "--quiet", *targets)
