"""DVC's cache and remotes, as stores of objects that are named by their hashes."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from dvc.repo import Repo
from dvc_data.hashfile.db import HashFileDB

from pipelines import objects
from stepgraph.core.errors import StepgraphError
from stepgraph.project.remote import SHARED, is_shared


class Store:
    def __init__(self, name: str, odb: HashFileDB) -> None:
        self.name, self.odb = name, odb
        with self.naming():
            self.md5s = set(odb.all())
        self.folders = {md5 for md5 in self.md5s if md5.endswith(".dir")}

    @contextmanager
    def naming(self) -> Iterator[None]:
        try:
            yield
        except StepgraphError:
            raise
        except Exception as error:  # Each kind of remote raises the errors of its own client.
            raise StepgraphError(f"{self.name}: {' '.join(str(error).split()) or repr(error)}") from None

    @contextmanager
    def open(self, md5: str) -> Iterator[IO[bytes]]:
        with self.naming(), self.odb.fs.open(self.odb.oid_to_path(md5), "rb") as file:
            yield file

    def has(self, md5: str) -> bool:
        """Tell whether it has the whole object, as far as that can be told without a download."""
        is_local = self.odb.fs.protocol == "local"
        return md5 in self.md5s and (not is_local or objects.is_intact(Path(self.odb.oid_to_path(md5)), md5))

    def take(self, md5s: Iterable[str], source: "Store") -> None:
        """Copy the objects that it lacks and the source has."""
        wanted = {md5 for md5 in md5s if not self.has(md5) and source.has(md5)}
        with self.naming():
            self.delete(wanted & self.md5s)  # These copies are damaged.
            objects.copy(wanted, source.odb, self.odb)
            self.md5s |= set(self.odb.list_oids_exists(sorted(wanted)))

    def delete(self, md5s: Iterable[str]) -> None:
        with self.naming():
            for md5 in md5s:
                self.odb.delete(md5)
                self.md5s.remove(md5)

    def run_cache(self) -> dict[str, str]:
        """Return the text of each entry, by its path. `runs` lies beside `files/md5`."""
        fs = self.odb.fs
        folder = fs.join(fs.parent(fs.parent(self.odb.path)), "runs")
        with self.naming():
            return {path: fs.read_text(path) for path in fs.find(folder)} if fs.exists(folder) else {}

    def forget_runs(self, folders: set[str]) -> None:
        """Delete the run cache's entries that name any of these."""
        for path, text in self.run_cache().items():
            if any(md5 in text for md5 in folders):
                with self.naming():
                    self.odb.fs.remove(path)


class Stores:
    """The cache, a remote if there is one, and the folder that version 0.1 shared among all projects."""

    def __init__(self, repo: Repo, remote: str | None) -> None:
        self.cache = Store("DVC's cache", repo.cache.local)
        self.cache_is_private = (
            Path(repo.cache.local.path).resolve().is_relative_to(Path(repo.root_dir).resolve())
        )
        self.remote, self.shared = None, None
        name = remote or repo.config["core"].get("remote")
        if name and not is_shared(repo.config["remote"].get(name.lower(), {}).get("url", "")):
            self.remote = Store(f"the remote `{name}`", repo.cloud.get_remote_odb(name))
        if (folder := Path(SHARED).expanduser()).is_dir():
            self.shared = Store(SHARED, objects.folder_store(folder))
        self.writable = [store for store in (self.cache, self.remote) if store]
        self.all = [store for store in (self.cache, self.remote, self.shared) if store]

    def holding(self, md5: str) -> Store | None:
        return next((store for store in self.all if store.has(md5)), None)

    def listing(self, md5: str) -> dict[str, str]:
        """Return the hash of each of a folder's files by its path, or nothing if no store has the folder."""
        if not (store := self.holding(md5)):
            return {}
        with store.open(md5) as file:
            return {entry["relpath"]: entry["md5"] for entry in json.load(file)}
