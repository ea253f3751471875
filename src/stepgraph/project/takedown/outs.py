"""Deleting excluded pages from one data set's folder: its raw crawl, and all that was made from it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import naming, remove_partial_files, replacing
from stepgraph.crawl.forget import purge
from stepgraph.crawl.journal import JOURNAL, open_journal
from stepgraph.crawl.store import TABLE, read_crawl
from stepgraph.project.takedown.traces import Table, Traces


@contextmanager
def reporting(path: Path, report: OnError) -> Iterator[None]:
    """Report an error about `path` and go on, so that one bad file does not keep the page in the rest."""
    try:
        with naming(path):
            yield
    except pa.ArrowException:
        report(StepgraphError(f"{path}: not a Parquet file, or cut short"))
    except StepgraphError as error:
        report(error)


class Outs:
    """The pipeline's outputs for one data set. Use it only while no stage runs."""

    def __init__(self, data: Path, report: OnError) -> None:
        self.data, self.report, self.failed = data, report, set[Path]()
        self.sources = sorted(data.glob("crawl/*/*/"))
        self.stages = [folder for folder in sorted(data.glob("*/")) if folder.name != "crawl"]
        tables = (path for folder in self.stages for path in sorted(folder.rglob("[!.]*.parquet")))
        self.tables = sorted(tables, key=lambda path: path.parent.name != "keyframes")

    def _each(self, paths: list[Path], action: Callable[[Path], object]) -> bool:
        """Run `action` on each path, and return whether it found anything. A failure is reported once."""
        any_found = False
        for path in (path for path in paths if path not in self.failed):
            self.failed.add(path)
            with reporting(path, self.report):
                any_found |= bool(action(path))
                self.failed.remove(path)
        return any_found

    def learn_crawls(self, traces: Traces) -> None:
        def learn(folder: Path) -> None:
            if (folder / JOURNAL).exists():
                _unlink_from_cache(folder / TABLE)
                with open_journal(folder):
                    # This turns a stopped crawl's rows into its table, from which it resumes just as well.
                    pass
            if (folder / TABLE).exists():
                traces.learn(Table(folder / TABLE))

        self._each(self.sources, learn)

    def learn_tables(self, traces: Traces) -> None:
        self._each(self.tables, lambda path: traces.learn(Table(path)))

    def clean(self, traces: Traces) -> bool:
        """Delete the excluded pages, and return whether there were any.

        The crawls go last, so that an interrupted take-down can still find the rest.
        """
        if any(self._holds(path, traces) for path in self.tables if path.parent.name == "assemble"):
            # The report shows some of those documents. The next run makes it again.
            self._each(list(self.data.glob("report/")), shutil.rmtree)
        deleted = [
            self._each(self.stages, lambda folder: _delete_media(folder, traces)),
            self._each(self.tables, lambda path: _drop_rows(path, traces)),
            self._each(self.sources, lambda folder: _clean_crawl(folder, traces)),
        ]
        return any(deleted)

    def _holds(self, path: Path, traces: Traces) -> bool:
        return self._each([path], lambda _: traces.in_table(Table(path)))

    def saved_folders(self) -> list[str]:
        """Return the names of the folders of saved pages that hold an excluded page."""
        tables = sorted(self.data.glob(f"crawl/folders/*/{TABLE}"))
        return [
            table.parent.name
            for table in tables
            if table.parent not in self.failed
            and any(row.status == "excluded" for row in read_crawl(table.parent, bodies=False))
        ]


def _clean_crawl(folder: Path, traces: Traces) -> int:
    remove_partial_files(folder)
    if (folder / TABLE).exists() and traces.in_table(Table(folder / TABLE)):
        _unlink_from_cache(folder / TABLE)
    return purge(folder, traces.exclusions)


def _delete_media(folder: Path, traces: Traces) -> bool:
    """Delete the excluded media in a folder, and return whether there were any.

    Files that a killed stage left half written are deleted too, since they cannot be searched.
    """
    for path in list(folder.rglob(".*.partial*")):
        path.unlink()
    excluded = [path for path in folder.rglob("*") if traces.has_medium(path)]
    for path in excluded:
        path.unlink()
    return bool(excluded)


def _drop_rows(path: Path, traces: Traces) -> bool:
    """Rewrite a table without the excluded rows, and return whether it had any.

    The other rows stay in use until the next run, which sees that the table has changed.
    """
    if not traces.in_table(Table(path)):
        return False
    _unlink_from_cache(path)
    table = Table(path)
    schema = table.file.schema_arrow
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for group in range(table.file.num_row_groups):
            rows = table.file.read_row_group(group)
            writer.write_table(
                rows.filter([not traces.in_record(table.format, r) for r in table.records(rows)])
            )
    return True


def _unlink_from_cache(path: Path) -> None:
    """Replace a symbolic link with a copy of its target.

    With DVC's `cache.type: symlink`, writing to an out would damage the object that it points to.
    """
    if path.is_symlink():
        copy = shutil.copyfile(path, path.with_name(f".{path.stem}.partial{path.suffix}"))
        copy.replace(path)
