"""Replace the packaged models with the ones that the `release` data set predicts with."""

import shutil
import sys
from pathlib import Path

from stepgraph.storage.models import chosen_folder
from stepgraph.tasks.registry import TASKS

TRAINED, PACKAGED = Path("models/release"), Path("src/stepgraph/tasks/packaged")


def main() -> None:
    if Path("src/stepgraph").is_symlink():
        sys.exit(f"error: this project shares its installation; predict with --models {TRAINED} instead")
    for task, chosen in {task.name: chosen_folder(TRAINED, task.name) for task in TASKS}.items():
        shutil.rmtree(PACKAGED / task, ignore_errors=True)
        shutil.copytree(chosen, PACKAGED / task / chosen.name, copy_function=shutil.copyfile)
        shutil.copyfile(TRAINED / f"{task}.json", PACKAGED / f"{task}.json")
    print(f"{PACKAGED}: has the new models. Measure them, and put the figures in its README.md.")


if __name__ == "__main__":
    main()
