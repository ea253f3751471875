"""Small copies of the project, and running commands in them."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import HOWTOS, ROOT
from ruamel.yaml import YAML

from stepgraph.core.files import file_digest

PROJECT = [
    "src",
    "stages",
    "pipelines",
    "scripts",
    "datasets",
    "dvc.yaml",
    "params.yaml",
    ".gitignore",
    ".dvcignore",
]
BIN = Path(sys.executable).parent


def run(folder, *command):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 1200}
    return subprocess.run(command, cwd=folder, **options)


def repro(folder, *arguments):
    """The stages that ran, in a run that must succeed without noise."""
    result = run(folder, BIN / "dvc", "repro", *arguments)
    assert result.returncode == 0, result.stdout
    assert not re.search(r"(?i)traceback|warning|error", result.stdout), result.stdout
    return [name.rpartition(":")[2] for name in re.findall(r"Running stage '(.+)':", result.stdout)]


def failed_repro(folder, *arguments):
    """Our one message, from a run that must fail and leave every result as it was."""
    before = results(folder)
    result = run(folder, BIN / "dvc", "repro", *arguments)
    assert result.returncode != 0 and "Traceback" not in result.stdout
    assert results(folder) == before
    (message,) = re.findall(r"(?m)^error: .*", result.stdout)
    return message


def results(folder, name="*"):
    files = (path for top in ("data", "models", "reports") for path in folder.glob(f"{top}/{name}/**/*"))
    return {path: file_digest(path) for path in files if path.is_file() and path.parent.name != "inputs"}


def edit_yaml(path, key, value):
    section = content = YAML().load(path)
    *parents, last = key.split(".")
    for parent in parents:
        section = section[parent]
    section[last] = value
    YAML().dump(content, path)


def metrics(folder, name):
    return json.loads((folder / f"reports/{name}.json").read_text())


def copy_project(folder, howtos):
    folder.mkdir()
    for name in PROJECT:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.txt", "dvc.*", "*own")
            )
        else:
            shutil.copy(ROOT / name, folder)
    for slug in howtos:
        shutil.copy(HOWTOS / f"{slug}.txt", folder / "datasets/starter/howtos")
    shutil.copy(ROOT / "datasets/excluded.txt", folder / "datasets")
    (folder / ".dvc").mkdir()
    for name in ("config", ".gitignore"):
        shutil.copy(ROOT / ".dvc" / name, folder / ".dvc")
    (folder / ".venv").symlink_to(BIN.parent)
    run(folder, "git", "init")


def git(folder, *arguments):
    result = run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments)
    assert result.returncode == 0, result.stdout
    return result.stdout.strip()


def commit(folder):
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Run")


def running_prefect():
    """A server, as a user may have. It saves each flow the time to start one."""
    from pipelines.server import prefect_server  # Prefect reads the environment when imported

    with prefect_server() as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", address)
        yield address
