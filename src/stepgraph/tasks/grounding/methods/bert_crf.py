"""SeqGMPER's baseline BERT-CRF-None, which finds spans and gives no boxes."""

from stepgraph.tasks.grounding.seq_gmper.taggers import BertWords, Tagger


class BertCrf(Tagger):
    reader, has_crf = BertWords, True


METHOD = BertCrf
