"""DVC in the worktree: the user's cache and remote, the last good run's outs, and the order of the stages."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import networkx as nx
from dvc.config import Config
from dvc.repo import Repo
from dvc.stage import PipelineStage

from pipelines.refresh.commands import Commands
from pipelines.refresh.worktree import Worktree
from stages._run import read_dataset
from stepgraph.console import progress, say
from stepgraph.errors import StepgraphError


def share_settings(tree: Worktree) -> Path:
    """Give the worktree the checkout's cache and remotes, credentials too. Returns the cache's folder."""
    with Repo(str(tree.project)) as repo:
        ours, cache = repo.config.read(), repo.cache.local_cache_dir
    if not ours["core"].get("remote"):
        raise StepgraphError("DVC has no default remote to push to; add one with `dvc remote add --default`")
    (local := tree.folder / ".dvc" / "config.local").unlink(missing_ok=True)
    local.touch(0o600)
    with Config(str(local.parent)).edit("local") as theirs:
        theirs["core"]["remote"] = ours["core"]["remote"]
        theirs["remote"], theirs["cache"] = ours["remote"], ours["cache"] | {"dir": cache}
    for name in ("rwlock", "rwlock.lock"):  # of a run that was killed, perhaps on another node
        (local.parent / "tmp" / name).unlink(missing_ok=True)
    return Path(cache)


def remove_damaged_objects(cache: Path) -> None:
    """DVC trusts its read-only files, so it would check a damaged one out, and push it."""
    for path in progress(sorted(cache.glob("files/md5/??/*")), "checking DVC's cache"):
        if len(wanted := path.parent.name + path.name.removesuffix(".dir")) != 32:
            continue  # still being written
        with suppress(FileNotFoundError), path.open("rb") as file:
            if hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() != wanted:
                say(f"warning: {path}: damaged; it will be pulled or made again")
                path.unlink()


def stages_in_order(repo: Repo, tree: Worktree) -> list[PipelineStage]:
    """By DVC's graph, and otherwise as dvc.yaml lists them."""
    own = [stage for stage in repo.index.stages if Path(stage.path) == tree.folder / tree.pipeline]
    return list(nx.lexicographical_topological_sort(repo.index.graph.subgraph(own).reverse(), key=own.index))


def is_current(stage: PipelineStage) -> bool:
    """Asking here saves starting DVC, which takes seconds for each stage."""
    with stage.repo.lock:
        return not stage.changed()


def restore(tree: Worktree, commands: Commands, stages: list[PipelineStage], keep_crawl: bool) -> None:
    """The last good run's outs. One that is lost is made again by its stage, but a crawl cannot be."""
    locked = [stage for stage in stages if any(out.hash_info for out in stage.outs)]
    if not keep_crawl and not locked:
        shutil.rmtree(tree.folder / tree.crawl, ignore_errors=True)
        if (own := tree.project / tree.crawl / "sites").is_dir():  # the user has crawled, and not committed
            shutil.copytree(own, tree.folder / tree.crawl / "sites")
    if not (
        targets := [f"{tree.pipeline}:{s.name}" for s in locked if not (keep_crawl and s.name == "crawl")]
    ):
        return
    try:
        commands.dvc("checkout", "--force", "--quiet", *targets)
    except StepgraphError:
        say("some of the last good run is not in DVC's cache; pulling it")
        with suppress(StepgraphError):
            commands.dvc("pull", "--force", "--quiet", *targets)
        if not keep_crawl and _crawls_sites(tree):
            try:
                commands.dvc("checkout", "--force", "--quiet", f"{tree.pipeline}:crawl")
            except StepgraphError:
                raise StepgraphError(
                    f"{tree.crawl}: the last good crawl is not whole in DVC's cache, and cannot be pulled"
                ) from None


def _crawls_sites(tree: Worktree) -> bool:
    return bool(read_dataset(tree.folder / tree.definition).sites)
