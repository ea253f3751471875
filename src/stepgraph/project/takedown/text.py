"""What a take-down tells the user."""

from stepgraph.crawl.exclusions import EXCLUDED
from stepgraph.project.takedown.locks import REFRESHES
from stepgraph.project.takedown.project import Cleaned

PURGE = ".venv/bin/python -m pipelines.purge"


def describe(cleaned: Cleaned, had_errors: bool) -> str:
    """Return a message on where the page was deleted, what still holds it, and which commands to run next."""
    places = [f"data/{name}" for name in cleaned.datasets]
    places += [f"{REFRESHES / name}" for name in cleaned.worktrees] + list(map(str, cleaned.others))
    lines = [f"Deleted it from {', '.join(places)}." if places else "Found nothing to delete."]
    if had_errors:
        lines.append("The files named in the errors may still hold it. Mend them, and run this again.")
    lines += [
        f"Your folder of saved pages `{name}` still holds an excluded file, for you to delete."
        for name in sorted(cleaned.saved_folders)
    ]
    commands = [f"make run DATASET={name}" for name in cleaned.datasets]
    changed = [str(EXCLUDED)]
    for name in cleaned.datasets:
        changed += ["dvc.lock" if name == "starter" else f"datasets/{name}", f"reports/{name}"]
    commands += [f"git add {' '.join(changed)}", 'git commit -m "Take down a page"']
    commands += [f"make refresh DATASET={name}" for name in cleaned.worktrees]
    lines += [
        "Models trained on it, and earlier runs in DVC's cache and remote, still hold it. To finish, run:",
        *(f"  {command}" for command in commands),
        f"  {PURGE}    # earlier commits then lose the outs that held it",
        "Other clones, and files that you exported, are not reached: see docs/take-down.md.",
    ]
    return "\n".join(lines)
