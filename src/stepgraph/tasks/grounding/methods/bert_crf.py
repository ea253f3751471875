"""SeqGMPER's baseline BERT-CRF-None, which finds spans and gives no boxes."""

from stepgraph.tasks.grounding.gmner.text_taggers import BertWords, TextTagger


class BertCrf(TextTagger):
    reader, has_crf = BertWords, True


METHOD = BertCrf
