"""MM-ReS's T1: a linear SVM over hand-crafted features of two steps' texts."""

from stepgraph.tasks.workflow.mm_res.svm import Svm


class T1(Svm):
    reads_text, reads_images = True, False


METHOD = T1
