"""What more labels buy: python -m benchmarks.learning_curve FILE.jsonl...

It trains one of the packaged tracker's networks on growing shares of the `release` data set, which must have
been run, and scores each on the procedures of each file that are not in its test split.
"""

import sys
from pathlib import Path

from benchmarks.settings import method_settings
from stages._run import Run
from stepgraph.core.methods import Selection
from stepgraph.storage.jsonl import read_jsonl
from stepgraph.storage.tables import read_table
from stepgraph.tasks.workflow.metrics import document_counts, summarise
from stepgraph.tasks.workflow.task import WORKFLOW

SHARES = (0.125, 0.25, 0.5, 1)


def main(files: list[Path]) -> None:
    run = Run("release")
    settings = method_settings(run, WORKFLOW, "tracker", networks=1)
    labelled = read_table(run.data / "examples" / WORKFLOW.name / "procedures.parquet")
    held_out = {file.stem: [p for p in read_jsonl(file) if p.split != "test"] for file in files}
    for share in SHARES:
        data = WORKFLOW.training_data(labelled, Selection(share=share))
        model, _ = WORKFLOW.methods["tracker"].train(data._replace(validation=[]), {}, settings)
        for name, gold in held_out.items():
            scores = summarise(document_counts(p, model.predict(p, {})) for p in gold)
            figures = f"edge F1 {scores['edge_f1']:.1f}, far-edge F1 {scores['far_edge_f1']:.1f}"
            print(f"{len(data.train)} documents, on {name}: {figures}", flush=True)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
