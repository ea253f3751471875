"""SeqGMPER's baseline BERT-None, which finds spans and gives no boxes."""

from stepgraph.tasks.grounding.gmner.text_taggers import BertWords, TextTagger


class Bert(TextTagger):
    reader, has_crf = BertWords, False


METHOD = Bert
