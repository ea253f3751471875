"""Rules of the project's layout that are easy to break without noticing."""

import ast
import runpy
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, own_methods, read_yaml

from stepgraph.core.params import read_params
from stepgraph.project.dataset import dataset_file, read_dataset
from stepgraph.tasks.workflow.task import WORKFLOW

STAGES = {name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()}


def imports(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


def reached(start):
    """Return the project's files that `start` imports, directly or not."""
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
def test_a_stage_depends_on_its_code(name):
    links = f".code/${{name}}/{name}" + "@${key}" * ("${key}" in STAGES[name]["cmd"])
    assert ({"src/stepgraph", "stages", "pipelines"} if name == "check" else {links}) <= {
        *STAGES[name]["deps"]
    }


def test_check_is_the_only_stage_that_waits_for_no_other():
    """DVC takes the stages that could come first in an order that changes from run to run."""
    waiting = {
        name
        for name, stage in STAGES.items()
        if any(path.startswith("data/${name}/") for path in stage.get("deps", []))
    }
    assert STAGES.keys() - waiting == {"check"}


@pytest.mark.parametrize("name", ["public", "experiments", "release"])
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
    commands = subprocess.check_output(plan, text=True)
    assert 'train_parallel.py datasets/experiments-own/dvc.yaml "2"' in commands
    assert "repro datasets/experiments-own/dvc.yaml" in commands
    runpy.run_path(str(ROOT / "scripts/dataset.py"))["main"]("experiments-own", "my corpus.jsonl")
    dataset = read_dataset(dataset_file("experiments-own"))
    assert dataset.corpora == {"own": "my corpus.jsonl"}
    methods, params = dataset.methods["workflow"], read_params()
    for name, method in methods.items():
        WORKFLOW.settings_of(method, params, name)
    assert {method.model for method in methods.values()} == set(own_methods(WORKFLOW)) - {"chain"}


@pytest.mark.parametrize(
    "file",
    [
        "tasks/workflow/mm_res/network",
        "tasks/workflow/methods/tracker/network",
        "tasks/grounding/seq_gmper/network",
        "encoders/text/network",
        "encoders/text/tokens",
        "encoders/resnet/network",
        "encoders/siglip/network",
        "encoders/back_ends/owlvit/detector",
        "encoders/back_ends/vinvl/detector",
        "encoders/back_ends/glip/detector",
    ],
)
def test_tensor_code_needs_only_what_torch_and_transformers_bring(file):
    files = reached(ROOT / f"src/stepgraph/{file}.py")
    assert files
    packages = {name.split(".")[0] for path in files for name in imports(path)}
    allowed = {
        "torch",
        "torchvision",
        "transformers",
        "numpy",
        "PIL",
        "safetensors",
        "tokenizers",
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
