"""Finding the objects of the project's runs that hold an excluded page."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path, PurePath

from pipelines.purge.runs import FOLDER, CurrentRun, Stage, all_locks, stages_of
from pipelines.purge.stores import Stores
from stepgraph.core.console import progress
from stepgraph.crawl.store import TABLE
from stepgraph.project.takedown.traces import Table, Traces

# Each kind of table says what to look for in the next.
ORDER = {TABLE: 0, "keyframes.parquet": 1}


class Search:
    """DVC keeps a folder as a listing, named `HASH.dir`, and an object for each file."""

    def __init__(self, project: Path, stores: Stores, current: list[CurrentRun], traces: Traces) -> None:
        self.stores, self.traces = stores, traces
        # A remote or a cache may be shared, and then only a lock shows that a folder is this project's.
        self.ours = {md5 for text in all_locks(project) for md5 in FOLDER.findall(text)}
        self.ours |= stores.cache.folders if stores.cache_is_private else set()
        self._names: dict[str, set[str]] = defaultdict(set)  # of each file, in any of those folders
        for folder in progress(sorted(self.ours), "reading DVC's listings"):
            for path, md5 in stores.listing(folder).items():
                self._names[md5].add(PurePath(path).name)

        self._ranks = {  # of each table
            md5: min(ORDER.get(name, len(ORDER)) for name in names)
            for md5, names in self._names.items()
            if any(name.endswith(".parquet") and not name.startswith(".") for name in names)
        }

        self.in_use = self.objects(md5 for run in current for s in run.stages for md5 in s.outs.values())
        self.files = self._files_that_hold()
        self.folders = self._naming(self.files)
        entries = stores.cache.run_cache().values()
        texts = (
            text for text in chain(all_locks(project), entries) if self.folders & {*FOLDER.findall(text)}
        )
        stages = [stage for text in texts for stage in stages_of(text)]
        self.datasets = {
            PurePath(path).parts[1]
            for stage in stages
            for path, md5 in (stage.deps | stage.outs).items()
            if md5 in self.folders
        }
        # A model or a report cannot be searched, so it goes if what it was made from does. One that came
        # out the same in another run owes the page nothing.
        made = {md5 for stage in stages for md5 in self.made_from_pages(stage).values()} & self.ours
        self.files |= self.objects(made) - made - self.in_use - self.objects(self.ours - made)
        self.folders = self._naming(self.files)

    def objects(self, md5s: Iterable[str]) -> set[str]:
        """Return these hashes, and the files of those that are folders."""
        given = set(md5s)
        return given.union(*(self.stores.listing(md5).values() for md5 in given if md5.endswith(".dir")))

    def made_from_pages(self, stage: Stage) -> dict[str, str]:
        """Return the stage's models or report, if it read a folder that holds a page."""
        outs = stage.outs.items() if self.folders & set(stage.deps.values()) else ()
        return {path: md5 for path, md5 in outs if path.startswith("models/") or path.endswith("/report")}

    def steps_of_deletion(self) -> list[set[str]]:
        """Order the files so that each goes before its table, by which a stopped purge finds the rest."""
        ranks = [None, *range(len(ORDER), -1, -1)]
        return [{md5 for md5 in self.files if self._ranks.get(md5) == rank} for rank in ranks]

    def _naming(self, files: set[str]) -> set[str]:
        return {md5 for md5 in self.ours if not files.isdisjoint(self.stores.listing(md5).values())}

    def _files_that_hold(self) -> set[str]:
        ordered = sorted(self._ranks, key=self._ranks.__getitem__)
        tables = [(md5, store) for md5 in ordered if (store := self.stores.holding(md5))]
        for md5, store in progress(tables, "reading earlier tables"):
            with store.open(md5) as file:
                self.traces.learn(Table(file), is_current=md5 in self.in_use)
        found = {md5 for md5, names in self._names.items() if any(map(self.traces.has_medium, names))}
        for md5, store in progress(tables, "searching earlier tables"):
            with store.open(md5) as file:
                found |= {md5} if self.traces.in_table(Table(file)) else set()
        return found
