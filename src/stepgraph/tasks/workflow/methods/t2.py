"""MM-ReS's T2: BERT over the texts of two steps."""

from stepgraph.tasks.workflow.mm_res.pairwise import MmbtPairwise


class T2(MmbtPairwise):
    reads_images = False


METHOD = T2
