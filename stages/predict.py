"""Label the unlabelled documents."""

from collections.abc import Iterator

from stages._run import Run, launch
from stepgraph.core.console import progress
from stepgraph.core.procedure import Procedure
from stepgraph.curate.statistics import describe
from stepgraph.encoders.table import SHARDS, read_features, shard_of, shard_table
from stepgraph.storage.tables import read_table, write_table
from stepgraph.tasks.predictor import Predictor


def main(run: Run) -> None:
    run.use_device()
    documents, predictor = read_table(run.table("assemble", "unlabelled")), Predictor(run.models)

    def predictions() -> Iterator[Procedure]:
        """Predict one shard at a time, as all the features of a large crawl would not fit in memory."""
        for shard in range(SHARDS):
            shard_documents = [document for document in documents if shard_of(document.id) == shard]
            table = shard_table(run.data / "features" / "unlabelled", shard)
            features = read_features(shard_documents, [table], run.dataset.regions) if shard_documents else {}
            # An image that could not be read has no features, and so is left out.
            files = {image: image for image in features}
            yield from (predictor.predict_with_files(p, files, features=features) for p in shard_documents)

    predicted = list(progress(predictions(), "predict", len(documents)))
    write_table(predicted, run.table("predict"))
    run.report("predict", describe(predicted))


if __name__ == "__main__":
    launch(main)
