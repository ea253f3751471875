"""A wheel, `init`, `doctor` and `fetch`."""

import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from helpers import ROOT, assert_one_error, cli
from projects import commit, git, run

from stepgraph.curate.corpora.public import CORPORA
from stepgraph.encoders import pretrained
from stepgraph.project.offline import fetch_all
from stepgraph.project.scaffold import FILES


def test_a_wheel_makes_a_project_that_dvc_runs(tmp_path, monkeypatch):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(installed := tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(installed))
    project = tmp_path / "my project"
    assert cli("init", project).returncode == 0
    assert (project / "src/stepgraph").resolve() == installed / "stepgraph"
    ours = {path.relative_to(ROOT) for pattern in FILES for path in ROOT.glob(pattern)}
    changed = {str(path) for path in ours if (project / path).read_bytes() != (ROOT / path).read_bytes()}
    assert changed == {".gitignore", ".dvc/config"}

    monkeypatch.delenv("PYTHONPATH")
    result = run(project, "make", "setup")
    assert result.returncode == 0 and "Installing" not in result.stdout
    assert "Running stage 'download'" in run(project, ".venv/bin/dvc", "repro", "download").stdout
    commit(project)
    assert "src/" not in git(project, "ls-files") and "dvc.lock" in git(project, "ls-files")

    monkeypatch.setenv("PYTHONPATH", str(installed))
    git(tmp_path, "clone", project, "clone")
    (tmp_path / "clone/params.yaml").write_text("edited")
    assert "Linked" in cli("init", ".", cwd=tmp_path / "clone").stderr
    assert git(tmp_path / "clone", "status", "--short") == "M params.yaml"
    assert (tmp_path / "clone/src/stepgraph/api.py").is_file()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert_one_error(cli("init", tmp_path), "params.yaml: is there already")
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]


def test_help_imports_nothing_heavy():
    code = "import sys, stepgraph.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "pandas", "pyarrow", "requests", "jinja2"} & set(loaded)


def test_doctor_says_how_to_mend_what_is_broken(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text("compute: {device: tpu}")
    monkeypatch.setenv("STEPGRAPH_WEIGHTS", str(tmp_path))
    result = cli("doctor", cwd=tmp_path)
    states = {line.split()[1]: line.split()[0] for line in result.stdout.splitlines() if line[0] != " "}
    assert states.pop("disk") and result.returncode == 1
    assert states == {
        "ffmpeg": "ok",
        "GPU": "broken",
        "faiss": "ok",
        "weights": "broken",
        "remote": "warning",
    }
    assert "stepgraph fetch" in result.stdout and "dvc remote add" in result.stdout


@pytest.mark.usefixtures("mirror")
def test_fetch_makes_copies_that_a_run_takes_and_mends_a_damaged_one(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "ALL", [pretrained.MINILM])
    for name, folder in fetch_all(tmp_path).items():
        monkeypatch.setenv(name, str(folder))
    source = CORPORA["r-fg"].sources[0]
    assert source.file(next(iter(source.checksums))).is_relative_to(tmp_path)
    whole = (config := pretrained.MINILM.folder() / "config.json").read_bytes()
    assert config.is_relative_to(tmp_path)
    config.write_text("cut")
    monkeypatch.setattr("stepgraph.project.offline.CORPORA", {})  # or it would go to GitHub for them
    fetch_all(tmp_path)
    assert config.read_bytes() == whole
