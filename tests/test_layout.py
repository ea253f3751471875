"""Rules of the project's layout that are easy to break without noticing."""

import ast
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, read_yaml
from stepgraph.tasks.workflow.settings import SETTINGS

from stages._run import Run

STAGES = {name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()}
# Every stage reads its settings and reports errors through these, and they cannot change an out.
HARMLESS = {"console.py", "errors.py", "validation.py", "dataset.py", "features/settings.py"}
HARMLESS |= {"compute/settings.py", "compute/devices.py", "process.py"}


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


@pytest.mark.parametrize("name", ["public", "experiments"])
def test_a_committed_pipeline_is_in_step_with_the_root(name):
    pipeline_of = runpy.run_path(str(ROOT / "scripts/dataset.py"))["pipeline_of"]
    copy = ROOT / f"datasets/{name}/dvc.yaml"
    assert copy.read_text() == pipeline_of(name, (ROOT / "dvc.yaml").read_text())
    assert {"name": name, "root": "../.."} in read_yaml(copy)["vars"]


def test_experiments_on_a_corpus_get_all_ten_methods_and_a_data_set_of_their_own(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets/experiments", tmp_path / "datasets/experiments")
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "my corpus.jsonl").touch()
    monkeypatch.chdir(tmp_path)
    plan = ["make", "--dry-run", "-C", ROOT, "experiments", "CORPUS=my corpus.jsonl"]
    assert "repro datasets/experiments-own/dvc.yaml" in subprocess.check_output(plan, text=True)
    runpy.run_path(str(ROOT / "scripts/dataset.py"))["main"]("experiments-own", "my corpus.jsonl")
    run = Run("experiments-own")
    assert run.dataset.corpora == {"own": "my corpus.jsonl"}
    models = {run.method("workflow", key, SETTINGS)[0] for key in run.dataset.workflow_methods}
    assert models == SETTINGS.keys() - {"chain", "trees"}


def test_the_library_imports_neither_prefect_nor_dvc():
    packages = {name.split(".")[0] for path in (ROOT / "src").rglob("*.py") for name in imports(path)}
    assert not packages & {"prefect", "dvc", "stages", "pipelines"}


@pytest.mark.parametrize(
    "file",
    [
        "workflow/network",
        "workflow/tracker/network",
        "features/tokens",
        "grounding/network",
        "features/owlvit",
        "features/resnet",
        "features/siglip",
        "features/vinvl/detector",
        "features/glip/detector",
    ],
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
        "tqdm",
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
