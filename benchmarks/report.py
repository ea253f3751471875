"""The size of the HTML report on a large data set: python -m benchmarks.report [DOCUMENTS]

The documents are made up, with 23 photos of noise each, which compress badly, and every prediction is wrong.
The counts of the stages before training are the starter's.
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.growth import documents
from stages._run import Run
from stepgraph.core.procedure import HELD_OUT, Procedure
from stepgraph.curate.assemble import hashed_split
from stepgraph.evaluation.results import Results
from stepgraph.output.report.html import html_report
from stepgraph.output.report.licences import licences
from stepgraph.output.report.summary import summary
from stepgraph.output.report.worst import comparison, worst
from stepgraph.project.runs.stored import StoredRun
from stepgraph.tasks.grounding import metrics as grounding
from stepgraph.tasks.grounding.task import GROUNDING
from stepgraph.tasks.workflow import metrics as workflow
from stepgraph.tasks.workflow.task import WORKFLOW


def wrong(gold: Procedure) -> Procedure:
    steps = [step.model_copy(update={"after": [], "entities": []}) for step in gold.steps]
    return gold.model_copy(update={"steps": steps})


def main(count: int = 10_000) -> None:
    run, chosen = Run("starter"), {"workflow": "tracker", "grounding": "ranker"}
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(run.reports, reports := Path(scratch, run.reports))
        photos = [f"{scratch}/{number}.png" for number in range(23)]
        for path in photos:
            Image.frombytes("RGB", (400, 400), random.Random(path).randbytes(480_000)).save(path)
        by_id, comparisons = {}, {}
        for p in documents(count):
            p.split, p.corpus, p.licence = hashed_split(p.id), "made-up", f"licence {p.id}"
            by_id[p.id] = p.with_images(dict(zip(p.all_images, photos, strict=True)).__getitem__)
        for task, metrics in {WORKFLOW: workflow, GROUNDING: grounding}.items():
            results = Results(metrics.summarise)
            for gold in (p for p in by_id.values() if p.split in HELD_OUT):
                results.add(chosen[task.name], gold, metrics.document_counts(gold, wrong(gold)))
            results.write(reports, task.name)
            counts = StoredRun(Path(scratch), run.name).counts(task.name, "validation")[chosen[task.name]]
            comparisons[task.name] = [
                comparison(by_id[i], wrong(by_id[i]), i, task) for i in worst(counts, task)
            ]
        text = summary(run.name, "", reports, run.dataset.methods, chosen, licences(by_id.values()))
        page = html_report(
            run.name, text, reports, {task: [method] for task, method in chosen.items()}, comparisons, {}
        )
    print(f"{count} documents: {len(page.encode()) / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
