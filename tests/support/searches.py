"""Search files for a page's words and its photos' bytes, inside every container that stepgraph writes."""

import base64
import gzip
import io
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pyarrow.parquet as pq


def _leaves(value):
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, str | bytes):
        yield value.encode() if isinstance(value, str) else value


def _inside(content):
    """Yield what one layer of packing hides."""
    if content.startswith(b"PAR1"):
        yield from _leaves(pq.read_table(io.BytesIO(content)).to_pylist())
    elif content.startswith(b"\x1f\x8b"):
        yield gzip.decompress(content)
    elif content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from map(archive.read, archive.namelist())
    elif content.startswith((b"SQLite format 3", b"\x37\x7f\x06")):
        # A database's free pages and its log are in no table, so bodies are found by their zlib header.
        for start in re.finditer(b"\x78\x01", content):
            with suppress(zlib.error):
                yield zlib.decompressobj().decompress(memoryview(content)[start.start() :][:4000])
    elif content.startswith(b"\x78\x01"):
        with suppress(zlib.error):
            yield zlib.decompress(content)
    yield from map(
        base64.b64decode, re.findall(rb";base64,((?:[\w+/]{4})+(?:[\w+/]{3}=|[\w+/]{2}==)?)", content)
    )


def _cells(path):
    """Yield a database's values, since a long one is split among pages. Reading a copy spares the log."""
    with tempfile.TemporaryDirectory() as folder:
        for part in path.parent.glob(f"{path.name}*"):
            shutil.copy(part, folder)
        with closing(sqlite3.connect(Path(folder, path.name))) as database:
            for (table,) in database.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table'"
            ).fetchall():
                yield from _leaves(database.execute(f'SELECT * FROM "{table}"').fetchall())


def _holds(content, needles):
    return any(needle in content for needle in needles) or any(
        _holds(part, needles) for part in _inside(content)
    )


def files_that_hold(needles, *folders):
    """Return the files that hold any needle, without following links such as those to environments."""
    found = []
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        with suppress(FileNotFoundError):  # A running server may delete its files.
            if path.is_file() and not path.is_symlink():
                parts = [content := path.read_bytes()]
                parts += _cells(path) if content.startswith(b"SQLite format 3") else []
                found += [path] if any(_holds(part, needles) for part in parts) else []
    return found
