"""Bringing back the crawl that a lock names. A site's crawl cannot be made again, so it never starts anew."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dvc.fs import localfs
from dvc.repo import Repo
from dvc_data.hashfile.checkout import checkout
from dvc_data.hashfile.tree import Tree

from pipelines import objects
from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, write_text
from stepgraph.core.params import parse_yaml
from stepgraph.project.git import commit_of, git
from stepgraph.project.remote import CONFIG, UNNAMED, is_shared, local_remotes, name_remote
from stepgraph.project.runs.branch import latest_refresh, pipeline_folder
from stepgraph.project.runs.stored import StoredRun


@dataclass
class LockedCrawl:
    """The crawl that a run's lock names."""

    run: StoredRun
    md5: str
    has_sites: bool  # Otherwise it was made from loopback and saved pages, and can be made again.
    failure: str = field(default="", init=False)  # It says why a remote could not be read.

    def listing(self, repo: Repo) -> Tree | None:
        self._fetch(repo, [self.md5])
        return objects.cached_tree(repo.cache.local, self.md5)

    def check_out(self, repo: Repo, folder: Path) -> bool:
        """Check the crawl out, and return whether that worked. The folder's files are cached first."""
        before = objects.save(repo, folder) if folder.is_dir() else None
        if before == self.md5:
            return True
        tree = self.listing(repo)
        if tree is None or self._fetch(repo, objects.files_of(tree).values()):
            if self.has_sites:
                raise self.lost()
            return False
        write_text(marker := _unfinished_restore(folder), "")
        checkout(str(folder.absolute()), localfs, tree, repo.cache.local, force=True, state=repo.state)
        marker.unlink()
        say(
            f"{folder}: restored the crawl that the lock names"
            + (f". What it held is in DVC's cache, as {before}" if before else "")
        )
        return True

    def lost(self) -> StepgraphError:
        name = self.run.dataset
        return StepgraphError(
            f"data/{name}/crawl: the last good crawl is not whole in DVC's cache, and cannot be pulled"
            f"{self.failure}. Run `dvc push` where it was made. To crawl from the start instead, delete "
            f"{_lock(name)} and any branch refresh/{name}, and commit that"
        )

    def _fetch(self, repo: Repo, md5s: Iterable[str]) -> set[str]:
        """Fetch objects into the cache, and return those that it still lacks."""
        cache, missing = repo.cache.local, set(md5s)
        # A hash names the same bytes anywhere, so it is safe to read a remote that was never committed.
        folders = local_remotes() if self.has_sites else []
        for folder in [None, *folders]:
            if not (missing := _not_intact(repo, missing)):
                break
            try:
                source = objects.folder_store(folder) if folder else repo.cloud.get_remote_odb()
                objects.copy(missing, source, cache)
            except Exception as error:  # Each kind of remote raises the errors of its own client.
                self.failure = self.failure or f" ({' '.join(str(error).split()) or type(error).__name__})"
        return _not_intact(repo, missing)


def _not_intact(repo: Repo, md5s: set[str]) -> set[str]:
    objects.remove_damaged(repo.cache.local, md5s)
    return {md5 for md5 in md5s if not repo.cache.local.exists(md5)}


def _lock(dataset: str) -> str:
    return f"{pipeline_folder(dataset)}dvc.lock"


def _unfinished_restore(folder: Path) -> Path:
    return folder.with_name(".restore.partial")


def locked_crawl(run: StoredRun) -> LockedCrawl | None:
    path = _lock(run.dataset)
    stage: dict[str, Any] = parse_yaml(run.read(path) or "{}", path).get("stages", {}).get("crawl", {})
    for out in stage.get("outs", []):
        if out["path"] == f"data/{run.dataset}/crawl":
            sites = stage.get("params", {}).get(f"datasets/{run.dataset}/dataset.yaml", {}).get("sites", [])
            # A site that never had permission is not in the report, which DVC deletes as the stage starts.
            committed = StoredRun(run.project, run.dataset, commit_of(run.project, "HEAD"))
            crawled = run.metrics("crawl") or committed.metrics("crawl") or sites
            return LockedCrawl(run, out["md5"], any(site in crawled for site in sites))
    return None


def restore_crawl(project: Path, dataset: str) -> None:
    """Check out the locked crawl, unless the folder holds that one or work that came after it."""
    folder, crawl = project / "data" / dataset / "crawl", locked_crawl(StoredRun(project, dataset))
    if not crawl and not any(folder.glob("sites/*/*")):
        head = commit_of(project, "HEAD")
        tip = head and latest_refresh(project, dataset, head)
        crawl = locked_crawl(StoredRun(project, dataset, tip)) if tip else None
    if not crawl or (folder.is_dir() and not crawl.has_sites):
        return
    with Repo(str(project)) as repo, naming(folder):
        if _unfinished_restore(folder).exists() or _is_behind(repo, folder, crawl):
            crawl.check_out(repo, folder)
        _unfinished_restore(folder).unlink(missing_ok=True)


def _is_behind(repo: Repo, folder: Path, crawl: LockedCrawl) -> bool:
    """Tell whether the folder holds only a part of the locked crawl, or one that an earlier commit named."""
    if not any(folder.glob("sites/*/*")):
        return True
    if (found := objects.hashed(repo, folder)).oid == crawl.md5:
        return False
    project, lock = crawl.run.project, _lock(crawl.run.dataset)
    if commit_of(project, "HEAD") and git(project, "log", "--full-history", f"-S{found.oid}", "--", lock):
        return True
    tree = crawl.listing(repo)
    return isinstance(found, Tree) and tree is not None and _site_files(found) < _site_files(tree)


def _site_files(tree: Tree) -> set[tuple[str, str]]:
    return {(path, md5) for path, md5 in objects.files_of(tree).items() if path.startswith("sites/")}


def name_default_remote(project: Path) -> None:
    """Before a crawl is made, give it a remote that outlives the checkout, and that a clone will find."""
    with Repo(str(project)) as repo:
        url = repo.config["remote"].get(repo.config["core"].get("remote"), {}).get("url", "")
    is_unnamed = Path(url).resolve() == (project / CONFIG.parent / UNNAMED).resolve()
    if (is_unnamed or is_shared(url)) and (named := name_remote(project)):
        say(f"{CONFIG}: this project's remote is now {named}. Commit that file, so that a clone finds it.")
