"""A new project: the pipeline's files, with links to this installation."""

import shutil
import sys
from pathlib import Path

from stepgraph.console import say
from stepgraph.errors import StepgraphError
from stepgraph.git import git
from stepgraph.remote import CONFIG, SHARED, name_remote, storage_url, write_config
from stepgraph.storage.files import naming, read_text

PACKAGE = Path(__file__).resolve().parent
# A wheel holds the checkout's own files under `project`: see pyproject.toml.
SOURCE = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
FILES = (
    *("dvc.yaml", "params.yaml", "Makefile", ".gitignore", ".gitattributes", ".dvcignore", ".dvc/config"),
    *(".dvc/.gitignore", "stages/*.py", "pipelines/**/*.py", "scripts/*.*", "docs/*.*"),
    *("datasets/excluded.txt", "datasets/starter/howtos/*.txt", "datasets/experiments/with-corpus.yaml"),
    *(f"datasets/{name}/dataset.yaml" for name in ("starter", "public", "web", "paper", "experiments")),
)
# DVC hashes the code that its stages run, and they look for their interpreter in .venv.
LINKS = {"src/stepgraph": PACKAGE, ".venv": Path(sys.prefix)}


def init_project(folder: Path) -> bool:
    """Returns whether it is new. An existing one gets its links, and is moved off the shared remote."""
    with naming(folder):
        is_new = not ((folder / "dvc.yaml").is_file() and (folder / "stages" / "_run.py").is_file())
        if is_new:
            _copy_files(folder)
        for name, target in LINKS.items():
            if (link := folder / name).is_symlink() and link.resolve() != target.resolve():
                link.unlink()
            if not link.exists():
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(target, target_is_directory=True)
    if not (folder / ".git").exists():
        git(folder, "init")
    if (folder / CONFIG).exists() and storage_url(read_text(folder / CONFIG)) == SHARED:
        say(f"{folder / CONFIG}: the project's remote is now {name_remote(folder)}. Commit that file.")
    return is_new


def _copy_files(folder: Path) -> None:
    names = [path.relative_to(SOURCE) for pattern in FILES for path in sorted(SOURCE.glob(pattern))]
    if taken := [name for name in names if (folder / name).exists()]:
        raise StepgraphError(f"{folder / taken[0]}: is there already; choose a new or an empty folder")
    for name in sorted(names, key=lambda name: name == Path("dvc.yaml")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name == CONFIG:
            write_config(folder)
        else:
            shutil.copy(SOURCE / name, folder / name)
    for script in folder.glob("scripts/*.sh"):
        script.chmod(0o755)
    (folder / "datasets/starter/labels.jsonl").write_text("\n")
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write("/src/stepgraph\n")
