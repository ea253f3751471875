"""SeqGMPER's baseline BERT-None, which finds spans and gives no boxes."""

from stepgraph.tasks.grounding.seq_gmper.taggers import BertWords, Tagger


class Bert(Tagger):
    reader, has_crf = BertWords, False


METHOD = Bert
