"""A project's default DVC remote. `dvc gc --cloud` empties a remote, so no two projects may share one."""

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, read_text, replacing, write_text
from stepgraph.project.git import git

CONFIG = Path(".dvc/config")
REMOTES = "~/.local/share/stepgraph/remotes"
# Every clone of this repository has the same config, so its remote starts as a folder in the checkout.
UNNAMED = "storage"
# Version 0.1 pushed every project's data here. It is read, and never written to or emptied.
SHARED = "~/.local/share/stepgraph/storage"

_TEMPLATE = """\
[core]
    analytics = false
    check_update = false
    remote = storage
['remote "storage"']
    url = {url}
"""
_URL = re.compile(r"""(?m)^\['remote "storage"'\]\n(?:[^\[\n].*\n)*?[ \t]*url *= *(.*?) *$""")


def is_shared(url: str) -> bool:
    return Path(url).expanduser().resolve() == Path(SHARED).expanduser().resolve()


def storage_url(config: str) -> str | None:
    """Return the address of the remote `storage` in the text of a DVC config."""
    return match[1] if (match := _URL.search(config)) else None


def new_url(project: Path) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "-", project.resolve().name).strip("-")[:40] or "project"
    return f"{REMOTES}/{name}-{secrets.token_hex(6)}"


def write_config(project: Path) -> None:
    """Start a new project's config afresh, since the installation's may name its user's remote."""
    write_text(project / CONFIG, _TEMPLATE.format(url=new_url(project)))


def name_remote(project: Path, url: str | None = None) -> str | None:
    """Move an unnamed or shared remote to `url`, or to a new folder. Return the address if it moved."""
    config = read_text(project / CONFIG)
    if not (match := _URL.search(config)) or match[1] not in (UNNAMED, SHARED):
        return None
    url = url or _named_by_a_refresh(project) or new_url(project)
    folder, unnamed = Path(url).expanduser(), project / CONFIG.parent / UNNAMED
    for path in unnamed.rglob("*"):
        if path.is_file():
            _link(path, folder / path.relative_to(unnamed))
    if (shared := Path(SHARED).expanduser()).is_dir():
        for name in _locked_objects(project, shared):
            _link(shared / name, folder / name)
    has_edits = bool(git(project, "diff", "--name-only", "--", str(CONFIG)))
    write_text(project / CONFIG, config[: match.start(1)] + url + config[match.end(1) :])
    shutil.rmtree(unnamed, ignore_errors=True)
    # Once staged, the config goes into the user's next commit and does not block a merge of the refresh
    # branch.
    if not has_edits:  # The user's own edits may hold credentials.
        git(project, "add", "--", str(CONFIG))
    return url


def local_remotes() -> list[Path]:
    """Return the folder of every default remote on this machine."""
    folders = [Path(SHARED).expanduser(), *sorted(Path(REMOTES).expanduser().glob("*"))]
    return [folder for folder in folders if folder.is_dir()]


def _named_by_a_refresh(project: Path) -> str | None:
    """Return the remote's address from a refresh branch, if one has it.

    A refresh commits the address, so a clone has it even if its user never committed it.
    """
    branches = ("--branches=refresh", "--remotes=*/refresh/*")
    for commit in git(project, "rev-list", "--no-walk", *branches).split():
        with suppress(StepgraphError):
            if (url := storage_url(git(project, "show", f"{commit}:./{CONFIG}")) or "").startswith(REMOTES):
                return url
    return None


def _locked_objects(project: Path, remote: Path) -> Iterator[Path]:
    """Yield the files of a remote that the project's locks name, now or in any commit."""
    locks = git(project, "log", "--all", "-m", "--patch", "--format=", "--", "*dvc.lock", "*.dvc")
    locks += "".join(map(read_text, [*project.glob("dvc.lock"), *project.glob("datasets/*/dvc.lock")]))
    pending, visited = re.findall(r"md5: ([0-9a-f]{32}(?:\.dir)?)", locks), set()
    while pending:
        name = Path("files/md5", (md5 := pending.pop())[:2], md5[2:])
        if md5 not in visited and (remote / name).is_file():
            visited.add(md5)
            if md5.endswith(".dir"):
                try:
                    pending += [entry["md5"] for entry in json.loads((remote / name).read_bytes())]
                except ValueError:
                    continue  # A damaged listing is of no use, and the next push writes a good one.
            yield name


def _link(source: Path, target: Path) -> None:
    if not target.exists():
        with replacing(target) as scratch, naming(source):
            try:
                scratch.hardlink_to(source)
            except OSError:
                shutil.copy2(source, scratch)
