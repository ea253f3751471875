"""Rules of the project's layout that are easy to break without noticing."""

import ast
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, read_yaml

STAGES = {name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()}
# Every stage reads its settings and reports errors through these, and they cannot change an out.
HARMLESS = {"console.py", "errors.py", "validation.py", "dataset.py", "features/settings.py"}


def imports(path):
    names = set(re.findall(r'"(stepgraph[\w.]+):[A-Z]', path.read_text()))  # models in a registry
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


def reached(start):
    """The project's files that `start` imports, directly or not."""
    found, waiting = set(), [start]
    while waiting:
        if (path := waiting.pop()).exists() and path not in found:
            found.add(path)
            waiting += [
                base / f"{name.replace('.', '/')}.py"
                for name in imports(path)
                for base in (ROOT, ROOT / "src")
            ]
    return found


@pytest.mark.parametrize("name", [name for name, stage in STAGES.items() if not stage.get("always_changed")])
def test_a_stage_depends_on_all_the_code_that_it_runs(name):
    covered = [ROOT / dep for dep in STAGES[name]["deps"]] + [
        ROOT / "src/stepgraph" / file for file in HARMLESS
    ]
    assert [p for p in reached(ROOT / f"stages/{name}.py") if not any(map(p.is_relative_to, covered))] == []


def test_the_public_pipeline_is_in_step_with_the_root():
    pipeline_of = runpy.run_path(str(ROOT / "scripts/dataset.py"))["pipeline_of"]
    copy = ROOT / "datasets/public/dvc.yaml"
    assert copy.read_text() == pipeline_of("public", (ROOT / "dvc.yaml").read_text())
    assert {"name": "public", "root": "../.."} in read_yaml(copy)["vars"]


def test_the_library_imports_neither_prefect_nor_dvc():
    packages = {name.split(".")[0] for path in (ROOT / "src").rglob("*.py") for name in imports(path)}
    assert not packages & {"prefect", "dvc", "stages", "pipelines"}


@pytest.mark.parametrize(
    "file", ["workflow/network", "grounding/network", "features/owlvit", "features/resnet", "features/siglip"]
)
def test_tensor_code_needs_only_what_torch_and_transformers_bring(file):
    packages = {
        name.split(".")[0] for path in reached(ROOT / f"src/stepgraph/{file}.py") for name in imports(path)
    }
    allowed = {
        "torch",
        "torchvision",
        "transformers",
        "numpy",
        "PIL",
        "safetensors",
        "huggingface_hub",
        "stepgraph",
    }
    assert packages - sys.stdlib_module_names <= allowed


def test_without_a_way_to_install_ffmpeg_the_script_says_what_to_install(tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in ("id", "cat"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    command = [ROOT / "scripts/install-ffmpeg.sh", tmp_path]
    result = subprocess.run(command, env={"PATH": str(tmp_path / "bin")}, capture_output=True, text=True)
    assert result.returncode == 1 and "apt-get install ffmpeg" in result.stderr
