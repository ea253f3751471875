"""Cache each image's ResNet-50 vector and its top regions."""

from pipelines.features import all_features
from pipelines.server import prefect_server
from stages._run import Run, launch
from stepgraph.features.settings import FeatureSettings

# Apart, so that a crawl that adds no label leaves the trainers' inputs as they were.
PARTS = ("labelled", "unlabelled")


def main(run: Run) -> None:
    settings = run.params("features", FeatureSettings)
    with prefect_server():
        rows = {
            part: all_features(
                run.table("assemble", part), run.data / "features" / part, settings, run.dataset.regions
            )
            for part in PARTS
        }
    run.report("features", {"images": rows})


if __name__ == "__main__":
    launch(main)
