"""The branch that records a data set's good refreshes, here or where the project was cloned from."""

from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.project.git import git, is_ancestor


def pipeline_folder(dataset: str) -> str:
    """Return what comes before the names of its dvc.yaml and dvc.lock."""
    return "" if dataset == "starter" else f"datasets/{dataset}/"


def latest_refresh(project: Path, dataset: str, head: str) -> str | None:
    """Return the last good refresh, unless `head` has merged it and so has a run that is at least as new."""
    local, *fetched = (
        f"refs/{place}/refresh/{dataset}" for place in ("heads", "remotes/origin", "remotes/*")
    )
    tips = _tips(project, local) | (_tips(project, fetched[0]) or _tips(project, fetched[1]))
    unmerged = {commit: name for commit, name in tips.items() if not is_ancestor(project, commit, head)}
    latest = git(project, "merge-base", "--independent", *unmerged).split() if unmerged else []
    if len(latest) > 1:
        first, second, *_ = (name for commit, name in unmerged.items() if commit in latest)
        raise StepgraphError(
            f"{first} and {second} hold different histories of the crawl; keep one, with "
            f"`git branch --force refresh/{dataset} {second}` or by pushing {first} with --force"
        )
    return latest[0] if latest else None


def _tips(project: Path, pattern: str) -> dict[str, str]:
    found = git(project, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", pattern)
    return dict(line.split() for line in found.splitlines())
