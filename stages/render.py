"""Write the starter's how-tos as pages in the three sites' markup, with their pictures, videos and labels."""

from stages._run import HOWTOS, Run, launch
from stepgraph.labels.standoff import write_labels
from stepgraph.starter.howto import read_howtos
from stepgraph.starter.render import render_sites


def main(run: Run) -> None:
    howtos = [
        h for h in read_howtos(HOWTOS) if (h.header.split or "unlabelled") in run.dataset.starter_splits
    ]
    labels = render_sites(howtos, run.data / "render" / "sites")
    write_labels(labels, run.data / "render" / "labels.jsonl")


if __name__ == "__main__":
    launch(main)
