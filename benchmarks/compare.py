"""How often `compare` sees a difference where there is none, and its time: python -m benchmarks.compare

The times are those of whole processes, beside a bare interpreter's.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from stepgraph.evaluation.comparisons import gain, verdict

STEPGRAPH = str(Path(sys.executable).with_name("stepgraph"))


def false_alarms(documents: int, trials: int) -> float:
    """Return the share of trials in which two equally good models are judged to differ.

    Documents differ in size and difficulty. Each model draws its own answers, at the same odds.
    """
    rng, claims = np.random.default_rng(0), 0
    for _ in range(trials):
        gold = rng.integers(3, 25, (documents, 1)).repeat(2, 1)
        ease = rng.beta(8, 2, (documents, 1))
        hits = rng.binomial(gold, ease)
        counts = np.stack([hits, gold, hits + rng.binomial(gold, 1 - ease)], -1)
        claims += verdict(counts, gain(counts)) != "within noise"
    return claims / trials


def seconds(*command: str) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode not in (0, 3):
            sys.exit(1)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(*revisions: str) -> None:
    bare = seconds(sys.executable, "-c", "pass")
    for arguments in (["--help"], ["compare", *(revisions or ["HEAD"])]):
        elapsed = seconds(STEPGRAPH, *arguments)
        ratio = elapsed / bare
        print(
            f"stepgraph {' '.join(arguments)}: {elapsed:.2f} s, {ratio:.0f} times a bare interpreter's start"
        )
    for documents in (10, 30, 100):
        print(
            f"{documents} documents: a difference is claimed in {false_alarms(documents, 1000):.1%} of trials"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
