"""How many of the starter's keyframes go to the step that they were drawn for. Run `make run` first."""

from collections import defaultdict
from functools import partial

import numpy as np

from stages._run import HOWTOS, Run
from stepgraph.curate.align import Matcher, share_out
from stepgraph.curate.settings import AlignSettings
from stepgraph.features.matching import match_images
from stepgraph.features.settings import FeatureSettings
from stepgraph.starter.howto import read_howto
from stepgraph.starter.render import shot_lengths
from stepgraph.storage.tables import read_table
from stepgraph.video.table import read_keyframes


def main() -> None:
    run = Run("starter")
    keyframes = read_keyframes(run.table("keyframes", "keyframes"))
    matchers: dict[str, Matcher] = {
        "order alone": lambda images, texts: np.zeros((len(images), len(texts))),
        "order and detector": partial(match_images, settings=run.params("features", FeatureSettings)),
    }
    right: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for procedure in read_table(run.table("filter")):
        for video in procedure.videos:
            howto = read_howto(HOWTOS / f"{procedure.id.rpartition('/')[2]}.txt")
            shots = [number for number, line in enumerate(howto.lines) for _ in line.scenes]
            step_at_second = np.repeat(shots, shot_lengths(howto))
            truth = [step_at_second[int(frame.time)] for frame in keyframes[video]]
            images, texts = [str(frame.path) for frame in keyframes[video]], [s.text for s in procedure.steps]
            part = "train" if howto.header.split == "train" else "other"
            for name, match in matchers.items():
                right[part, name] += list(
                    np.equal(share_out(images, texts, match, run.params("align", AlignSettings)), truth)
                )
    for (part, name), marks in sorted(right.items()):
        print(f"{part} videos, {name}: {sum(marks)} of {len(marks)} keyframes")


if __name__ == "__main__":
    main()
