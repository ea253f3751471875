"""SeqGMPER's baseline BiLSTM-CRF-None, which finds spans and gives no boxes."""

from stepgraph.tasks.grounding.seq_gmper.taggers import LstmWords, Tagger


class BiLstmCrf(Tagger):
    reader, has_crf = LstmWords, True


METHOD = BiLstmCrf
