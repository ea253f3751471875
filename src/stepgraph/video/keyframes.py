"""Keyframes, as in MM-ReS section 3.2: sample at a fixed interval, then drop poor and similar frames."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stepgraph.console import progress
from stepgraph.features.extract import image_vector
from stepgraph.storage.images import open_image
from stepgraph.storage.media import store
from stepgraph.video.quality import measure
from stepgraph.video.sampling import Keyframe, sample_frames
from stepgraph.video.settings import KeyframeSettings


class Keyframes(NamedTuple):
    kept: list[Keyframe]
    dropped: Counter[str]  # by reason

    @property
    def sampled(self) -> int:
        return len(self.kept) + self.dropped.total()


def similar_runs(vectors: Iterable[np.ndarray], max_similarity: float) -> list[list[int]]:
    """Runs of positions. Comparing with a run's mean, and not the frame before, catches a slow change too."""
    runs: list[list[int]] = []
    total = np.zeros(1)
    for position, vector in enumerate(vectors):
        unit = _unit(vector)
        if runs and min(float(unit @ _unit(total)), 1) > max_similarity:
            runs[-1].append(position)
            total = total + unit
        else:
            runs.append([position])
            total = unit
    return runs


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12))


def extract_keyframes(video: Path, folder: Path, settings: KeyframeSettings) -> Keyframes:
    """Save the sharpest frame of each run of similar ones."""
    with tempfile.TemporaryDirectory() as scratch:
        frames = sample_frames(video, Path(scratch), settings)
        quality = {frame: measure(open_image(frame.path)) for frame in frames}
        dropped = Counter(fault for frame in frames if (fault := quality[frame].fault(settings)))
        good = [frame for frame in frames if not quality[frame].fault(settings)]
        runs = similar_runs(
            (image_vector(f.path) for f in progress(good, video.name)), settings.max_similarity
        )
        best = [max((good[n] for n in run), key=lambda frame: quality[frame].detail) for run in runs]
        kept = [Keyframe(time, store(path.read_bytes(), path.name, folder)) for time, path in best]
    return Keyframes(kept, dropped + Counter(similar=len(good) - len(kept)))
