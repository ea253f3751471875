"""Cache each image's ResNet-50 vector and its top regions."""

from pipelines.features import all_features
from pipelines.server import prefect_server
from pipelines.workers import workers
from stages._run import Run, launch
from stepgraph.encoders.settings import FeatureSettings

# Apart, so that a crawl that adds no label leaves the trainers' inputs as they were.
PARTS = ("labelled", "unlabelled")


def main(run: Run) -> None:
    settings, compute = run.params("features", FeatureSettings), run.use_device()
    regions = run.dataset.regions
    with prefect_server(), workers(compute) as runner:
        flow = all_features.with_options(task_runner=runner)
        written = {
            part: flow(run.table("assemble", part), run.data / "features" / part, settings, regions, compute)
            for part in PARTS
        }
    rows = {part: own.rows for part, own in written.items()}
    unreadable = {image for own in written.values() for image in own.unreadable}
    run.report("features", {"images": rows, "unreadable_images": len(unreadable)})


if __name__ == "__main__":
    launch(main)
