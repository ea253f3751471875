"""MM-ReS's M2: MMBT over the texts and images of two steps."""

from stepgraph.tasks.workflow.mm_res.pairwise import MmbtPairwise


class M2(MmbtPairwise):
    reads_images = True


METHOD = M2
