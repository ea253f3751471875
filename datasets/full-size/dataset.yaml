description: >-
  The papers' rows of `experiments`, at full size and for a GPU: all of BERT-base and BART-base, the published
  widths, a wider search, and ten times the updates or more.

starter_splits: [train]
sites: []
saved_pages: {}
keep_text_only: [starter]
public_corpora: [r-fg, curd, wikihow-fg, open-photos]
corpora: {} # your own, as NAME: FILE.jsonl
regions: {proposer: owlvit, encoder: owlvit} # `paper` shows how to use VinVL's and GLIP's

workflow_methods:
  tracker: {model: tracker}
  t1: &svm {model: t1, pretrain_on: {}, train_on: &illustrated {with_images: true}, cost_factors: [1, 0.1, 0.01]}
  t3: &mm_res
    model: t3
    pretrain_on: {}
    pretraining_updates: 50000
    train_on: *illustrated
    updates: 6000
    epochs: 10
    rate_factors: [1, 0.3, 3]
  t2: &bert
    <<: *mm_res
    model: t2
    encoder: bert
    encoder_layers: 12
    encoder_learning_rate: 0.00002
    pretraining_updates: 10000
    updates: 1200
  i1: {<<: *svm, model: i1}
  i2: {<<: *mm_res, model: i2, pretraining_updates: 0}
  i3: {<<: *mm_res, model: i3, pretraining_updates: 0}
  m1: {<<: *svm, model: m1}
  m2: {<<: *bert, model: m2}
  m3: {<<: *mm_res, model: m3}
  m4: {<<: *bert, model: m4}

grounding_methods:
  ranker: {model: ranker, against: zero_shot}
  bartner-none: &bart
    <<: &budget
      pretrain_on: {}
      pretraining_updates: 3000
      train_on: *illustrated
      updates: 3000
      epochs: 10
      rate_factors: [1, 0.3, 3]
    model: bartner
    encoder_layers: 6
    decoder_layers: 6
    learning_rate: 0.00003
    encoder_learning_rate: 0.00003
  bilstm-crf-none: {<<: *budget, model: bilstm_crf, encoder: bert}
  bert-none: &tagger {<<: *budget, model: bert, encoder: bert, learning_rate: 0.00005, encoder_learning_rate: 0.00005}
  bert-crf-none: {<<: *tagger, model: bert_crf}
  evg: &with_evg {<<: *tagger, model: evg, size: 768}
  umt-detr-evg: {<<: *with_evg, model: umt_detr_evg}
  umt-evg: {<<: *with_evg, model: umt_evg}
  umgf-evg: {<<: *with_evg, model: umgf_evg, graph_size: 512, graph_layers: 6, dropout: 0.4}
  ita-evg: {<<: *with_evg, model: ita_evg}
  bartner-evg: {<<: *bart, model: bartner_evg, encoder: bert, size: 768}
  h-index: &h_index {<<: *bart, model: h_index, regions: 18}
  seqgmper-paper: &paper {<<: *budget, model: seqgmper_paper, regions: 10}
  seqgmper-paper-none: {<<: *paper, groundable_threshold: 1}
  paper-no-tsff: {<<: *paper, tsff: false}
  paper-no-vsff: {<<: *paper, vsff: false}
  h-index-5: {<<: *h_index, regions: 5}
  h-index-10: {<<: *h_index, regions: 10}
  seqgmper-paper-5: {<<: *paper, regions: 5}
  seqgmper-paper-18: {<<: *paper, regions: 18}
duration_methods: {}

predict_with: {workflow: tracker, grounding: ranker}
