"""How long a loaded workflow model takes: python -m benchmarks.predict [models/NAME]

It predicts the starter's 12-step how-tos, each once so that no cache helps, and then long documents.
"""

import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from stages._run import HOWTOS
from stepgraph.core.procedure import Procedure, Step
from stepgraph.starter.howto import read_howtos
from stepgraph.storage.models import chosen_folder
from stepgraph.tasks.workflow.task import WORKFLOW
from stepgraph.training.model import load_model


def main(models: Path) -> None:
    model = load_model(WORKFLOW.methods, chosen_folder(models, WORKFLOW.name))

    def seconds(texts: Sequence[str]) -> float:
        procedure = Procedure(id="timed", steps=[Step(text=text) for text in texts])
        start = time.perf_counter()
        model.predict(procedure, {})
        return time.perf_counter() - start

    howtos = [[line.text for line in howto.lines] for howto in read_howtos(HOWTOS)]
    seconds(["Load the encoders.", "Wait."])
    times = [seconds(texts) for texts in howtos if len(texts) == 12]
    median = statistics.median(times)
    print(f"12 steps: median {median:.2f} s, slowest {max(times):.2f} s, of {len(times)} how-tos")
    for steps in (150, 500):
        elapsed = seconds([text for texts in howtos for text in texts][:steps])
        print(f"{steps} steps: {elapsed:.1f} s, {elapsed / median:.0f} times as long")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "models/starter"))
