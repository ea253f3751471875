"""The code that each stage runs, found from the import graph, so that an edit reruns only those stages.

DVC's `foreach` cannot give each method its own list of deps. So a stage depends on one folder,
`.code/DATASET/STAGE`, which holds a link to each of its files. DVC hashes the files through the links.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, write_text
from stepgraph.core.registry import find_members
from stepgraph.project.dataset import Dataset

LINKS = Path(".code")
Graph = dict[str, list[str]]  # the modules that each module imports, even inside a function

# grimp finds packages as `import` does, and this process may have imported another copy of them.
_PRINT_GRAPH = """
import json, sys, grimp
sys.path[:0] = ["src", "."]
packages = "stepgraph", "stages", "pipelines"
graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
print(json.dumps({name: list(graph.find_modules_directly_imported_by(name)) for name in graph.modules}))
"""


def import_graph(project: Path) -> Graph:
    command = [sys.executable, "-I", "-c", _PRINT_GRAPH]
    result = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if result.returncode:
        raise StepgraphError(f"the project's code cannot be read: {result.stderr.splitlines()[-1]}")
    return dict(json.loads(result.stdout))


def _place(module: str) -> Path:
    """Return the module's path from the project, without a suffix."""
    return Path("src" if module.startswith("stepgraph") else "", *module.split("."))


def _members(project: Path, package: str, kind: str, names: Iterable[str] | None = None) -> list[str]:
    """Return the modules of a registry's members that have these names, or of all of them."""
    members = find_members(project / _place(package), kind)
    wanted = members if names is None else {name.replace("-", "_") for name in names}
    return [f"{package}.{module}" for name, module in members.items() if name in wanted]


def _loaded_by_name(project: Path, dataset: Dataset) -> Graph:
    """Return the imports that no statement shows. Of a registry, only what the data set names is loaded."""
    back_ends = dataset.regions.proposer, dataset.regions.encoder
    return {
        "stepgraph.readers.sites": _members(project, "stepgraph.readers.sites", "site"),
        "stepgraph.curate.corpora.public": _members(
            project, "stepgraph.curate.corpora", "corpus", dataset.public_corpora
        ),
        "stepgraph.encoders.back_ends.registry": _members(
            project, "stepgraph.encoders.back_ends", "back_end", back_ends
        ),
        "stepgraph.output.report.summary": [
            f"stepgraph.tasks.{task}.report.section" for task in dataset.methods
        ],
    }


def _entry_points(project: Path, dataset: Dataset) -> Graph:
    """Return each stage's own module, and those of the methods that it trains or runs."""
    stages = {path.stem: [f"stages.{path.stem}"] for path in sorted(project.glob("stages/[!_]*.py"))}
    for task, methods in dataset.methods.items():
        trainer = stages.pop(f"train_{task}", [])
        for name, method in methods.items():
            model = _members(project, f"stepgraph.tasks.{task}.methods", "method", [method.model])
            stages[f"train_{task}@{name}"] = trainer + model
            for stage in {f"evaluate_{task}", "predict", "report"} & stages.keys():
                stages[stage] += model
    # `check` depends on all the code, because it makes the links. The fingerprints always run.
    return {
        name: modules for name, modules in stages.items() if not name.startswith(("check", "fingerprint"))
    }


def _reached(modules: Iterable[str], *graphs: Graph) -> set[str]:
    reached, waiting = set[str](), list(modules)
    while waiting:
        if (module := waiting.pop()) and module not in reached:
            reached.add(module)
            waiting += [module.rpartition(".")[0], *(m for graph in graphs for m in graph.get(module, []))]
    return reached


def _files(project: Path, modules: Iterable[str]) -> list[Path]:
    """Return the modules' files, with the templates and other data that lie beside them."""
    places = list(map(_place, modules))
    packages = {place / "__init__.py" for place in places if (project / place).is_dir()}
    files = {place.with_suffix(".py") for place in places if place / "__init__.py" not in packages}
    data = (path for folder in {file.parent for file in files} for path in _data_files(project / folder))
    return sorted({*packages, *files, *(path.relative_to(project) for path in data)})


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.glob("[!._]*"):
        if path.is_dir() and not (path / "__init__.py").exists():
            yield from _data_files(path)
        elif path.is_file() and path.suffix not in (".py", ".orig") and not path.name.endswith("~"):
            yield path


def stage_code(project: Path, dataset: Dataset, graph: Graph) -> dict[str, list[Path]]:
    """Return the files that each of a data set's stages runs, by their paths from the project."""
    by_name = _loaded_by_name(project, dataset)
    return {
        stage: _files(project, _reached(modules, graph, by_name))
        for stage, modules in _entry_points(project, dataset).items()
    }


def link_code(project: Path, name: str, code: dict[str, list[Path]]) -> None:
    """Make the data set's folders of links, and `links.txt`, by which DVC sees that they are current."""
    top = project / LINKS / name
    wanted = {top / stage / file: project / file for stage, files in code.items() for file in files}
    with naming(top):
        # Links that stay are left alone, because another run may be reading them.
        for link in [path for path in top.rglob("*") if not path.is_dir() and path not in wanted]:
            link.unlink()
        for link, file in wanted.items():
            if not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)  # Some ways of copying a project turn links into files.
                link.symlink_to(os.path.relpath(file, link.parent))
    write_text(project / LINKS / ".gitignore", "*\n")
    write_text(top / "links.txt", "".join(f"{link.relative_to(top)}\n" for link in wanted))
