"""Deleting excluded pages from all of a project's files but DVC's cache and remote."""

from dataclasses import dataclass, field
from pathlib import Path

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.project.takedown.locks import REFRESHES, no_refresh, no_run
from stepgraph.project.takedown.outs import Outs
from stepgraph.project.takedown.studio import clean_studio
from stepgraph.project.takedown.traces import Traces


def studio_home(home: Path | None) -> Path:
    """Return Label Studio's folder.

    A folder that the user names is checked, so that a typo does not pass for an empty Label Studio.
    """
    if home and not (home / "login.json").is_file():
        raise StepgraphError(f"{home}: no Label Studio here")
    return home or Path(".label-studio")


@dataclass
class Cleaned:
    """Where something was deleted, and where the user's saved pages still hold it."""

    datasets: list[str] = field(default_factory=list)
    worktrees: list[str] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    saved_folders: set[str] = field(default_factory=set)


def clean_project(project: Path, home: Path, traces: Traces, report: OnError) -> Cleaned:
    """Delete the excluded pages from a project, and from Label Studio's folder `home`.

    It first waits for any run, refresh or other take-down to end.
    """
    with no_run(project), no_refresh(project):
        return clean_idle_project(project, home, traces, report)


def clean_idle_project(project: Path, home: Path, traces: Traces, report: OnError) -> Cleaned:
    cleaned = Cleaned()
    checkout = [Outs(data, report) for data in sorted(project.glob("data/*/"))]
    # A worktree's data is set aside, as NAME.data, while the worktree is made anew.
    folders = [*(project / REFRESHES).glob("*/data/*/"), *(project / REFRESHES).glob("*.data/*/")]
    worktrees = [Outs(data, report) for data in sorted(folders)]
    for outs in checkout + worktrees:
        outs.learn_crawls(traces)
    for outs in checkout + worktrees:
        outs.learn_tables(traces)

    # Label Studio is cleaned before the tables, which alone say what the page's photos were.
    if clean_studio(home, traces, report):
        cleaned.others.append(home)
    cleaned.datasets = [outs.data.name for outs in checkout if outs.clean(traces)]
    cleaned.worktrees = [outs.data.name for outs in worktrees if outs.clean(traces)]
    cleaned.saved_folders = {name for outs in checkout + worktrees for name in outs.saved_folders()}
    return cleaned
