"""The keyframe table: one row per keyframe."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from stepgraph.curate.keyframes.sampling import Keyframe
from stepgraph.storage.parquet import read_rows, stamped, write_rows

SCHEMA = stamped({"video": pa.string(), "time": pa.float64(), "path": pa.string()}, "keyframes", 1)


def write_keyframes(by_video: Mapping[str, list[Keyframe]], path: Path) -> None:
    folder = path.parent.resolve()
    rows = (
        {"video": os.path.relpath(video, folder), "time": time, "path": os.path.relpath(frame, folder)}
        for video in sorted(by_video)
        for time, frame in by_video[video]
    )
    write_rows(rows, SCHEMA, path)


def read_keyframes(path: Path) -> dict[str, list[Keyframe]]:
    folder, by_video = path.parent.resolve(), defaultdict(list)
    for row in read_rows(path, SCHEMA):
        by_video[os.path.normpath(folder / row["video"])].append(Keyframe(row["time"], folder / row["path"]))
    return dict(by_video)
