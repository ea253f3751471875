"""The project's runs, as its locks record them: those that are in use, and all that git remembers."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from stepgraph.core.params import parse_yaml
from stepgraph.project.git import commit_of, git
from stepgraph.project.runs.branch import latest_refresh, pipeline_folder
from stepgraph.project.runs.stored import StoredRun
from stepgraph.project.takedown.locks import REFRESHES

FOLDER = re.compile(r"\b[0-9a-f]{32}\.dir\b")


class Stage(NamedTuple):
    """The hashes of a stage's deps and outs, by path."""

    deps: dict[str, str]
    outs: dict[str, str]


class CurrentRun(NamedTuple):
    """A run that the next `make run` or refresh would start from."""

    dataset: str
    place: str
    remedy: str  # what replaces it with a run that lacks the excluded pages
    stages: list[Stage]


def stages_of(text: str) -> list[Stage]:
    """Return the stages of a lock, or the one stage of an entry in the run cache."""
    content: dict[str, Any] = parse_yaml(text or "{}", "dvc.lock")
    return [
        Stage(
            *({row["path"]: row.get("md5", "") for row in stage.get(part, [])} for part in ("deps", "outs"))
        )
        for stage in ([content] if "cmd" in content else content.get("stages", {}).values())
    ]


def current_runs(project: Path) -> Iterator[CurrentRun]:
    head = commit_of(project, "HEAD")
    for name in sorted(path.parent.name for path in project.glob("datasets/*/dataset.yaml")):
        lock = f"{pipeline_folder(name)}dvc.lock"
        places: list[tuple[str | None, str, str]] = [(None, lock, f"run `make run DATASET={name}`")]
        if head:
            places.append((head, "the last commit", f"commit {lock}"))
        if head and (tip := latest_refresh(project, name, head)):
            places.append((tip, f"the branch refresh/{name}", f"run `make refresh DATASET={name}`"))
        seen = {""}
        for commit, place, remedy in places:
            if (text := StoredRun(project, name, commit).read(lock) or "") not in seen:
                seen.add(text)
                yield CurrentRun(name, place, remedy, stages_of(text))


def all_locks(project: Path) -> Iterator[str]:
    """Yield the text of each lock in the checkout, in a refresh's worktree, and in any commit."""
    for folder in [project, *(project / REFRESHES).glob("*/")]:
        yield from (
            path.read_text() for path in [*folder.glob("dvc.lock"), *folder.glob("datasets/*/dvc.lock")]
        )
    options = [
        "--all",
        "--reflog",
        "--full-history",
        "-m",
        "--raw",
        "--no-abbrev",
        "--no-renames",
        "--format=",
    ]
    changes = git(project, "log", *options, "--diff-filter=AM", "--", "*dvc.lock").splitlines()
    for blob in sorted({line.split()[3] for line in changes if line.startswith(":")}):
        yield git(project, "cat-file", "blob", blob)
