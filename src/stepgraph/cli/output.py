"""Where a command's results go, and the one rule for what `--out` may replace."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from stepgraph.core.console import say
from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming
from stepgraph.core.procedure import Procedure
from stepgraph.storage.jsonl import to_line
from stepgraph.storage.procedures import write_procedures

_PROJECT_FILES = ("params.yaml", "dvc.yaml", "dvc.lock", "datasets/excluded.txt")
_RESULTS = (".jsonl", ".ndjson", ".parquet", ".mmd", ".mermaid", ".graphml")  # A folder's reader skips these.
_DATASET_FILES = ("dataset.yaml", "dvc.yaml", "dvc.lock", "labels.jsonl")


def check_out(out: Path | None, inputs: Iterable[Path | str | None] = ()) -> None:
    """Refuse an `--out` that would destroy an input, a project's own file or a read-only file.

    An input that is a folder stands for the files in it. Call this before the work, so that none is wasted.
    """
    if out is None:
        return
    with naming(out):
        target = Path(os.path.realpath(out))
        if _belongs_to_project(target):
            raise StepgraphError(f"{out}: the project keeps its own data there; give --out another name")
        if not target.is_file():
            return
        # Files are compared by identity, since links and case-blind disks give one file many names.
        places = [place.stat() for place in (target, *target.parents)]
        for source in filter(os.path.exists, map(str, filter(None, inputs))):
            if any(os.path.samestat(Path(source).stat(), place) for place in places):
                raise StepgraphError(f"{out}: is an input too; give --out another name")
        if not target.stat().st_mode & 0o222 or not os.access(target, os.W_OK):
            raise StepgraphError(f"{out}: is read-only")


def check_out_beside(out: Path | None, sources: Sequence[Path | str]) -> None:
    """Check `--out` for a command that reads how-tos. It may lie in a folder of them, if it is never read."""
    from stepgraph.curate.inputs.folders import would_be_read

    folders = [Path(source) for source in sources if os.path.isdir(source)]  # noqa: PTH112
    for folder in folders:
        if out and would_be_read(Path(os.path.realpath(out)), folder.resolve()):
            raise StepgraphError(
                f"{out}: would be read as one of the how-tos in {folder}; put --out elsewhere"
            )
    is_result = out and out.suffix.lower() in _RESULTS
    check_out(out, [source for source in sources if not (is_result and Path(source) in folders)])


def _belongs_to_project(target: Path) -> bool:
    for project in (folder for folder in target.parents if (folder / "dvc.yaml").is_file()):
        match target.relative_to(project).parts:
            case ["data" | "models" | "reports", name, *_] if (project / "datasets" / name).is_dir():
                return True
            case ["datasets", _, name] if name in _DATASET_FILES:
                return True
            case parts if "/".join(parts) in _PROJECT_FILES:
                return True
    return False


def destination(out: Path, complete: bool) -> Path:
    """Return the path to write to: `out`, or a new name beside it if the result is incomplete.

    Only a complete result may replace an earlier one.
    """
    if complete or not out.is_file() or not out.stat().st_size:
        return out
    beside = out.with_name(f"{out.stem}.incomplete{out.suffix}")
    number = 1
    while beside.exists():
        number += 1
        beside = out.with_name(f"{out.stem}.incomplete-{number}{out.suffix}")
    say(f"{out} is unchanged, because of the errors above. What could be done is in {beside}.")
    return beside


def print_procedures(procedures: Iterable[Procedure]) -> None:
    sys.stdout.buffer.writelines(f"{to_line(procedure)}\n".encode() for procedure in procedures)


def save_procedures(procedures: Sequence[Procedure], out: Path, complete: bool) -> None:
    """Write procedures to `out`, or beside it if they are incomplete. With none, write nothing."""
    check_out(out, (place for procedure in procedures for place in procedure.media))
    if procedures:
        write_procedures(procedures, destination(out, complete))
