"""Label the unlabelled documents."""

from stages._run import Run, launch
from stepgraph.console import progress
from stepgraph.curate.statistics import describe
from stepgraph.features.table import read_features
from stepgraph.predict import Predictor
from stepgraph.storage.tables import read_table, write_table


def main(run: Run) -> None:
    documents = read_table(run.table("assemble", "unlabelled"))
    features = read_features(documents, run.feature_tables("unlabelled"), run.dataset.regions)
    predictor = Predictor(run.models)
    predicted = [
        predictor.predict(document, features=features) for document in progress(documents, "predict")
    ]
    write_table(predicted, run.table("predict"))
    run.report("predict", describe(predicted))


if __name__ == "__main__":
    launch(main)
