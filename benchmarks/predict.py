"""How long predictions take: python -m benchmarks.predict MODELS [OLDER_CHECKOUT ITS_MODELS]

It times whole processes on a text of three steps and on 1,000 of the starter's how-tos, and the same for an
older checkout's code if one is given. Then it times the loaded models on long documents.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import stepgraph
from stages._run import HOWTOS
from stepgraph.core.procedure import Procedure, Step
from stepgraph.starter.howto import read_howtos
from stepgraph.storage.jsonl import write_jsonl

PASTA = "1. Boil the pasta.\n2. Meanwhile, fry the garlic in oil.\n3. Toss the pasta with the garlic.\n"
DOCUMENTS, STARTS = 1000, 5


def process(checkout: Path, models: str, source: Path) -> tuple[float, float]:
    """Return the seconds and the peak GB of one `stepgraph predict`."""
    code = "from stepgraph.cli import main; main()"
    command = [sys.executable, "-c", code, "predict", str(source), "--models", models]
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout / "src")}
    running = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(running.pid, 0)
    if status:
        sys.exit(f"error: {checkout}: the prediction failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def main(models: str, *older: str) -> None:
    howtos = [
        Procedure(
            id=h.slug, title=h.header.title, steps=[Step(text=n.text, section=n.section) for n in h.lines]
        )
        for h in read_howtos(HOWTOS)
    ]
    versions = {"this checkout": (Path(), models)} | ({older[0]: (Path(older[0]), older[1])} if older else {})
    with tempfile.TemporaryDirectory() as folder:
        (short := Path(folder, "pasta.txt")).write_text(PASTA)
        many = (p.model_copy(update={"id": str(n)}) for n, p in enumerate(islice(cycle(howtos), DOCUMENTS)))
        write_jsonl(many, long := Path(folder, "many.jsonl"))
        for name, version in versions.items():
            seconds, gigabytes = statistics.median_low(process(*version, short) for _ in range(STARTS))
            each = process(*version, long)[0] / DOCUMENTS
            print(f"{name}: three steps, {seconds:.1f} s and {gigabytes:.1f} GB; many, {each:.3f} s each")

    loaded, steps = stepgraph.Models(models), [step for howto in howtos for step in howto.steps]
    loaded.predict(howtos[-1])
    for count in (150, 500):
        start = time.perf_counter()
        loaded.predict(Procedure(id="long", steps=steps[:count]))
        print(f"{count} steps: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
