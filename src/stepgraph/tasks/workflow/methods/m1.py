"""MM-ReS's M1: a linear SVM over the features of both T1 and I1."""

from stepgraph.tasks.workflow.mm_res.svm import Svm


class M1(Svm):
    reads_text, reads_images = True, True


METHOD = M1
