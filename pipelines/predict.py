"""Predictions, with a job for each batch of documents."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from pipelines.jobs import Job, batches, name_of_batch
from pipelines.workers import Workers
from stepgraph.core.procedure import Procedure
from stepgraph.encoders.table import stored_shards
from stepgraph.tasks.stored_predictions import StoredPredictor

STEPS_PER_JOB = 1000  # This is about half a minute's work for one core.


def predict_all(
    workers: Workers, documents: Sequence[Procedure], features: Path, predictor: StoredPredictor
) -> list[Procedure]:
    """Predict a shard at a time, as all the features of a large crawl would not fit in memory."""
    jobs = [
        Job(name_of_batch([p.id for p in batch]), partial(predictor.predict, batch, table), len(batch))
        for table, shard in stored_shards(documents, features).items()
        for batch in batches(shard, STEPS_PER_JOB, lambda procedure: len(procedure.steps))
    ]
    return list(chain(*workers.run_all("documents", jobs)))
