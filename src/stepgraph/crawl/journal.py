"""A crawl in progress. Each row is saved as it comes, so a killed crawl resumes where it stopped."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from stepgraph.core.errors import StepgraphError
from stepgraph.core.files import naming, remove_partial_files
from stepgraph.crawl.store import MEDIA, TABLE, Kind, Row, read_crawl, write_crawl

JOURNAL = "journal.sqlite"
VERSION = 2


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.database, self.folder = database, folder

    def get(self, kind: Kind, url: str) -> Row | None:
        """Return the URL's row without its body, or None if it has no row."""
        return next(self._select("WHERE kind = ? AND url = ?", kind, url), None)

    def rows(self, *kinds: Kind) -> list[Row]:
        return [row for kind in kinds for row in self._select("WHERE kind = ?", kind)]

    def body(self, row: Row) -> bytes | None:
        cursor = self.database.execute(
            "SELECT body FROM bodies WHERE kind = ? AND url = ?", (row.kind, row.url)
        )
        return next((zlib.decompress(body) for (body,) in cursor), None)

    def put(self, row: Row) -> Row:
        """Save a row, and return it without its body. A fetched row with no body keeps the stored one."""
        with self.database:
            self._put(row)
        return row._replace(body=None)

    def remove(self, row: Row) -> None:
        with self.database:
            for table in ("rows", "bodies"):
                self.database.execute(f"DELETE FROM {table} WHERE kind = ? AND url = ?", (row.kind, row.url))

    def spend(self, budget: int) -> bool:
        """Count a request, unless the budget is used up. A killed run's requests still count."""
        with self.database:
            return self.database.execute("UPDATE spent SET n = n + 1 WHERE n < ?", (budget,)).rowcount > 0

    def _finish(self) -> None:
        """Write the table, without the media that no page names any more."""
        linked_urls = {url for page in self.rows("page") for url in page.links or []}
        files = set()
        for row in self.rows(*MEDIA):
            if row.url in linked_urls:
                files.add(row.file)
            else:
                self.remove(row)
        # This comes before any file is deleted, so that the table never names a missing one.
        self._write_table()
        for path in self.folder.glob("media/*"):
            if f"media/{path.name}" not in files:
                path.unlink()

    def _write_table(self) -> None:
        rows = self._select("ORDER BY kind, url")
        write_crawl((row._replace(body=self.body(row)) for row in rows), self.folder)

    def _select(self, condition: str, *values: str) -> Iterator[Row]:
        cursor = self.database.execute(f"SELECT fields FROM rows {condition}", values)
        return (Row(**json.loads(fields)) for (fields,) in cursor)

    def _put(self, row: Row) -> None:
        key, fields = (row.kind, row.url), json.dumps(row._replace(body=None)._asdict())
        self.database.execute("REPLACE INTO rows VALUES (?, ?, ?)", (*key, fields))
        if row.body is not None:
            self.database.execute("REPLACE INTO bodies VALUES (?, ?, ?)", (*key, zlib.compress(row.body, 1)))
        elif not row.fetched:
            self.database.execute("DELETE FROM bodies WHERE kind = ? AND url = ?", key)

    def _begin(self) -> None:
        """Start from the last finished crawl, unless this journal holds a later, unfinished one."""
        for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
            self.database.execute(f"PRAGMA {setting}")
        with self.database:
            self.database.execute("BEGIN EXCLUSIVE")
            if version := self.database.execute("PRAGMA user_version").fetchone()[0]:
                if version > VERSION:
                    raise StepgraphError(
                        f"{self.folder / JOURNAL}: version {version} needs a newer stepgraph"
                    )
                # Earlier versions only lack fields, which take their defaults as rows are read.
                self.database.execute(f"PRAGMA user_version = {VERSION}")
                return
            self.database.execute("CREATE TABLE rows (kind, url, fields, PRIMARY KEY (kind, url))")
            self.database.execute("CREATE TABLE bodies (kind, url, body, PRIMARY KEY (kind, url))")
            self.database.execute("CREATE TABLE spent AS SELECT 0 AS n")
            self.database.execute(f"PRAGMA user_version = {VERSION}")
            for row in read_crawl(self.folder) if (self.folder / TABLE).exists() else ():
                self._put(row)


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Yield the folder's journal.

    If the block succeeds, the journal becomes the folder's table. Otherwise it stays, so that the crawl can
    resume.
    """
    path = folder / JOURNAL
    try:
        with naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=0)) as database:
            journal = Journal(database, folder.resolve())
            journal._begin()
            remove_partial_files(folder)
            yield journal
            journal._finish()
    except sqlite3.Error as error:
        busy = error.sqlite_errorname == "SQLITE_BUSY"
        raise StepgraphError(f"{path}: {'a crawl is running here' if busy else error}") from None
    path.unlink()
