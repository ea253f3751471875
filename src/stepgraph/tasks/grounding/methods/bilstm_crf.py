"""SeqGMPER's baseline BiLSTM-CRF-None, which finds spans and gives no boxes."""

from stepgraph.tasks.grounding.gmner.text_taggers import LstmWords, TextTagger


class BiLstmCrf(TextTagger):
    reader, has_crf = LstmWords, True


METHOD = BiLstmCrf
