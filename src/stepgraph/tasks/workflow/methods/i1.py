"""MM-ReS's I1: a linear SVM over the similarities of two steps' images."""

from stepgraph.tasks.workflow.mm_res.svm import Svm


class I1(Svm):
    reads_text, reads_images = False, True


METHOD = I1
