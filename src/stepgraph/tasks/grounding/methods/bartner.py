"""SeqGMPER's baseline BARTNER-None (Yan et al., 2021), which writes spans as pointers, and gives no boxes."""

from stepgraph.tasks.grounding.gmner.generator import Generator


class Bartner(Generator):
    reads_regions = False


METHOD = Bartner
