"""Cache each image's ResNet-50 vector and its top regions."""

from pipelines.features import all_features
from pipelines.server import prefect_server
from pipelines.workers import workers
from stages._run import Run, launch
from stepgraph.encoders.settings import FeatureSettings

# The parts are stored separately, so that a crawl that adds no label leaves the trainers' inputs unchanged.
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
    rows = {part: result.rows for part, result in written.items()}
    unreadable = {image for result in written.values() for image in result.unreadable}
    run.report("features", {"images": rows, "unreadable_images": len(unreadable)})


if __name__ == "__main__":
    launch(main)
