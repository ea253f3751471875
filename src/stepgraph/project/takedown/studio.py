"""Deleting excluded pages from Label Studio's folder.

It works on the database and the files, and not through the API. The server may be stopped, and deleting a
task there leaves its text in the exports, the uploads and the database's free pages.
"""

import csv
import io
import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from stepgraph.core.errors import OnError, StepgraphError
from stepgraph.core.files import read_text, write_text
from stepgraph.project.takedown.outs import reporting
from stepgraph.project.takedown.traces import Traces, hash_of

DATABASE = "data/label_studio.sqlite3"
# Label Studio keeps a copy of every export, every snapshot and every imported file.
SNAPSHOTS = "data/media/export"
COPIES = ("data/export", SNAPSHOTS, "data/media/upload")
READABLE = (".json", ".csv", ".tsv")
BUSY_SECONDS = 60


def clean_studio(home: Path, traces: Traces, report: OnError) -> int:
    """Delete the excluded pages from Label Studio, and return how many tasks and files held one."""
    return _Cleaning(home, traces).run(report)


class _Cleaning:
    def __init__(self, home: Path, traces: Traces) -> None:
        self.home, self.traces = home, traces
        self.photos, self.photos_in_use = set[str](), set[str]()

    def run(self, report: OnError) -> int:
        changed = []
        copies = [path for name in COPIES for path in sorted((self.home / name).rglob("*")) if path.is_file()]
        for path in copies:
            with reporting(path, report):
                changed += [path] if self._clean_copy(path) else []
        # A snapshot's other formats do not say which task a line is from. Label Studio can convert it again.
        snapshots = {path.parent for path in changed if path.is_relative_to(self.home / SNAPSHOTS)}
        converted = [path for path in copies if path.parent in snapshots and path.suffix not in READABLE]
        for path in converted:
            with reporting(path, report):
                path.unlink()
        count = len(changed)
        if (database := self.home / DATABASE).exists():
            with reporting(database, report):
                count += self._clean_database(database, converted)
        if count and (log := self.home / "server.log").exists():
            with reporting(log, report):
                log.write_bytes(b"")  # An error may have quoted a task. The server has the file open.
        for path in sorted(self.home.glob("files/*/*")):
            if self.traces.has_medium(path) or hash_of(path) in self.photos - self.photos_in_use:
                with reporting(path, report):
                    path.unlink()
                    count += 1
        return count

    def _is_excluded(self, data: Any) -> bool:
        """Return whether a task with this data shows an excluded page. If it does, note its photos."""
        if not (isinstance(data, dict) and "stepgraph" in data and isinstance(data.get("document"), str)):
            return False
        if excluded := self.traces.has_document(data["document"]):
            self.photos |= _photos(data)
        return excluded

    def _clean_database(self, path: Path, converted: list[Path]) -> int:
        try:
            with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as database:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    excluded = []
                    for id_, text in database.execute("SELECT id, data FROM task"):
                        if self._is_excluded(data := json.loads(text)):
                            excluded.append(id_)
                        else:
                            self.photos_in_use |= _photos(data)
                    _delete(database, "task", "id", excluded)
                    files = [str(file.relative_to(self.home / "data/media")) for file in converted]
                    _delete(database, "data_export_convertedformat", "file", files)
                    _recount_labels(database)
                # This runs even if no task was found, since one deleted in the browser is still in the free
                # pages.
                database.execute("VACUUM")
                if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise StepgraphError(f"{path}: in use; stop Label Studio, and run this again")
        except sqlite3.Error as error:
            raise StepgraphError(f"{path}: {error}") from None
        return len(excluded)

    def _clean_copy(self, path: Path) -> bool:
        """Remove the excluded tasks from an export or an upload, and return whether it had any.

        The other pages' tasks stay, since the file may be the only copy of their annotations.
        """
        if path.suffix not in READABLE or "stepgraph" not in (text := read_text(path)):
            return False
        try:
            cleaned = self._without_tasks(text) if path.suffix == ".json" else self._without_rows(text)
        except (ValueError, csv.Error):
            raise StepgraphError(f"{path}: damaged, so it cannot be searched; delete it") from None
        if cleaned is not None:
            write_text(path, cleaned)
        return cleaned is not None

    def _without_tasks(self, text: str) -> str | None:
        tasks = content if isinstance(content := json.loads(text), list) else [content]
        # JSON-MIN has a task's data at its top level.
        kept = [t for t in tasks if not (isinstance(t, dict) and self._is_excluded(t.get("data", t)))]
        return json.dumps(kept, ensure_ascii=False) if len(kept) < len(tasks) else None

    def _without_rows(self, text: str) -> str | None:
        """Return CSV or TSV text without the excluded tasks' rows, or None if it has none.

        The delimiter comes from the header, because Label Studio names its TSV files .csv too.
        """
        delimiter = "\t" if "\t" in text.partition("\n")[0] else ","
        csv.field_size_limit(max(len(text), csv.field_size_limit()))
        header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        kept = [row for row in rows if not self._is_excluded(dict(zip(header, row, strict=False)))]
        csv.writer(cleaned := io.StringIO(), delimiter=delimiter).writerows([header, *kept])
        return cleaned.getvalue() if len(kept) < len(rows) else None


def _photos(data: Any) -> set[str]:
    photos = data.get("photos") if isinstance(data, dict) else None
    return {hash_of(str(url)) for url in photos} if isinstance(photos, list) else set()


def _delete(database: sqlite3.Connection, table: str, column: str, values: list[Any]) -> None:
    """Delete the rows whose `column` is in `values`, and the rows that depend on them.

    Django cascades in Python, so SQLite would not do it.
    """
    if not values:
        return
    in_values, parameters = "IN (SELECT value FROM json_each(?))", [json.dumps(values)]
    references = database.execute(
        """SELECT tables.name, keys."from", keys."to", columns."notnull"
           FROM sqlite_master tables, pragma_foreign_key_list(tables.name) keys,
                pragma_table_info(tables.name) columns
           WHERE tables.type = 'table' AND keys."table" = ? AND columns.name = keys."from" """,
        [table],
    ).fetchall()
    for other, reference, key, is_required in references:
        keys = [
            value
            for (value,) in database.execute(
                f'SELECT "{key}" FROM "{table}" WHERE "{column}" {in_values}', parameters
            )
        ]
        if is_required or table == "task":
            _delete(database, other, reference, keys)
        # An optional reference is cleared, as in another task's annotation that was copied from one of these.
        else:
            update = f'UPDATE "{other}" SET "{reference}" = NULL WHERE "{reference}" {in_values}'
            database.execute(update, [json.dumps(keys)])
    database.execute(f'DELETE FROM "{table}" WHERE "{column}" {in_values}', parameters)


def _recount_labels(database: sqlite3.Connection) -> None:
    """Rebuild each project's counts of the choices made, since our choices are the steps' texts."""
    for column, table in [
        ("created_labels", "task_completion"),
        ("created_labels_drafts", "tasks_annotationdraft"),
    ]:
        counts: dict[int, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        query = f"SELECT task.project_id, work.result FROM {table} work JOIN task ON task.id = work.task_id"
        for project, result in database.execute(query):
            for region in json.loads(result or "null") or []:
                if isinstance(labels := (region.get("value") or {}).get(region.get("type")), list):
                    counts[project][region.get("from_name")].update(map(str, labels))
        for (project,) in database.execute("SELECT project_id FROM projects_projectsummary").fetchall():
            update = f"UPDATE projects_projectsummary SET {column} = ? WHERE project_id = ?"
            database.execute(update, [json.dumps(counts[project]), project])
