"""The grounding models. A new one needs a line here and one in `settings.SETTINGS`."""

from stepgraph.grounding.base import GroundingModel
from stepgraph.learning.registry import Registry

MODELS = Registry[GroundingModel](
    {
        "ranker": "stepgraph.grounding.ranker.model:Ranker",
        "seqgmper": "stepgraph.grounding.seqgmper:SeqGmper",
        "seqgmper_paper": "stepgraph.grounding.seqgmper:PaperSeqGmper",
        "bilstm_crf": "stepgraph.grounding.taggers:BiLstmCrf",
        "bert": "stepgraph.grounding.taggers:Bert",
        "bert_crf": "stepgraph.grounding.taggers:BertCrf",
        "evg": "stepgraph.grounding.evg:Evg",
    }
)
