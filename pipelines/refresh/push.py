"""Proof that the remote holds a run. `dvc push` succeeds even with files that it did not send."""

from pathlib import Path

from dvc.output import Output
from dvc.repo import Repo
from dvc_data.hashfile.db import HashFileDB

from pipelines import objects
from stepgraph.core.console import progress
from stepgraph.core.errors import StepgraphError


def complete_push(folder: Path, pipeline: str) -> None:
    """Send what the remote still lacks of the pipeline's outs, and fail unless it then has every file."""
    with Repo(str(folder)) as repo:
        stages = [stage for stage in repo.index.stages if Path(stage.path) == folder / pipeline]
        for out in (out for stage in stages for out in stage.outs if out.use_cache and out.can_push):
            try:
                lacking = _complete(repo, out, repo.cloud.get_remote_odb(out.remote))
            except Exception as error:  # Each kind of remote raises the errors of its own client.
                raise StepgraphError(f"{out.def_path}: {' '.join(str(error).split())}") from None
            if lacking:
                raise StepgraphError(f"{out.def_path}: the remote lacks {len(lacking)} of its files")


def _complete(repo: Repo, out: Output, remote: HashFileDB) -> set[str]:
    cache, md5 = repo.cache.local, out.hash_info.value

    def save(md5s: set[str]) -> None:
        objects.remove_damaged(cache, md5s)
        if Path(out.fs_path).exists():
            objects.save(repo, Path(out.fs_path))

    wanted = {md5}
    if out.hash_info.isdir:
        if objects.cached_tree(cache, md5) is None:
            save(wanted)
        if (tree := objects.cached_tree(cache, md5)) is None:
            return wanted
        wanted |= set(objects.files_of(tree).values())
    if lacking := _lacking(remote, cache, wanted):
        save(lacking)
        for damaged in remote.list_oids_exists(sorted(filter(cache.exists, lacking))):
            remote.delete(damaged)
        objects.copy(lacking, cache, remote)
    return _lacking(remote, cache, lacking)


def _lacking(remote: HashFileDB, cache: HashFileDB, md5s: set[str]) -> set[str]:
    """Return the objects that the remote lacks. A folder's are read back, and a server gives their sizes."""
    paths = {md5: remote.oid_to_path(md5) for md5 in sorted(md5s)}
    if remote.fs.protocol == "local":
        checked = progress(list(paths), "checking the remote")
        return {md5 for md5 in checked if not objects.is_intact(Path(paths[md5]), md5)}
    present, lacking = list(remote.list_oids_exists(list(paths))), set(md5s)
    for md5, info in zip(present, remote.fs.info([paths[md5] for md5 in present]), strict=True):
        cached = Path(cache.oid_to_path(md5))
        if not cached.exists() or info.get("size") in (None, cached.stat().st_size):
            lacking.remove(md5)
    return lacking
