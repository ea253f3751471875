"""Files in DVC's cache and remotes, one by one. DVC's commands take a folder's listing for its files."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dvc.fs import localfs
from dvc.repo import Repo
from dvc_data.hashfile.build import build
from dvc_data.hashfile.db import HashFileDB, get_odb
from dvc_data.hashfile.hash_info import HashInfo
from dvc_data.hashfile.obj import HashFile
from dvc_data.hashfile.tree import Tree

from stepgraph.core.console import say


def folder_store(remote: Path) -> HashFileDB:
    store: HashFileDB = get_odb(localfs, str(remote / "files" / "md5"), hash_name="md5")
    return store


def is_intact(path: Path, md5: str) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        return found.hexdigest() == md5.removesuffix(".dir")
    return False


def remove_damaged(cache: HashFileDB, md5s: Iterable[str]) -> None:
    """Delete damaged objects, because DVC trusts its read-only files and would check out and push them."""
    for md5 in md5s:
        if (path := Path(cache.oid_to_path(md5))).exists() and not is_intact(path, md5):
            say(f"warning: {path}: damaged; it will be pulled or made again")
            path.unlink(missing_ok=True)


def cached_tree(cache: HashFileDB, md5: str) -> Tree | None:
    """Return the listing of a folder, or None if the cache has no intact one."""
    return Tree.load(cache, HashInfo("md5", md5)) if is_intact(Path(cache.oid_to_path(md5)), md5) else None


def files_of(tree: Tree) -> dict[str, str]:
    """Return each file's hash, by its path from the folder."""
    return {"/".join(parts): hash_info.value for parts, _, hash_info in tree}


def hashed(repo: Repo, path: Path) -> HashFile:
    """Hash a file or folder as it is now. DVC remembers the hashes of unchanged files."""
    place = str(path.absolute())
    _, _, found = build(repo.cache.local, place, localfs, "md5", ignore=repo.dvcignore, dry_run=True)
    return found


def save(repo: Repo, path: Path) -> str:
    """Put a file or folder in the cache, and return its hash."""
    found, cache = hashed(repo, path), repo.cache.local
    files = files_of(found) if isinstance(found, Tree) else {"": found.oid}
    paths = {md5: str(path.absolute() / name) for name, md5 in files.items()}
    cache.add(list(paths.values()), localfs, list(paths))
    if isinstance(found, Tree):
        cache.add_bytes(found.oid, found.as_bytes())
    return str(found.oid)


def copy(md5s: Iterable[str], source: HashFileDB, target: HashFileDB) -> None:
    """Copy those of the objects that the source has."""
    present = list(source.list_oids_exists(sorted(md5s)))
    target.add([source.oid_to_path(md5) for md5 in present], source.fs, present, check_exists=False)
