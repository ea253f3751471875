description: >-
  Every row of both papers, and our methods' seeds and learning curves, on the sources of `public`. The papers'
  networks have one seed and small encoders. Within a paper they share one search for the rate. Each has a budget in
  updates, and reads first the text of every training document, and then the documents with images.

starter_splits: [train]
sites: []
saved_pages: {}
keep_text_only: [starter]
public_corpora: [r-fg, curd, wikihow-fg, open-photos]
corpora: {}
regions: {proposer: owlvit, encoder: owlvit}

workflow_methods:
  tracker: {model: tracker, against: trees}
  trees: {model: trees}
  # One network on one encoder takes a sixth of the time, so the seeds and the learning curve use that.
  small: &small {model: tracker, encoders: {minilm: 4}, networks: 1}
  small-1: {<<: *small, seed: 1}
  small-2: {<<: *small, seed: 2}
  small-images: {<<: *small, images: true, against: small}
  eighth: {<<: *small, train_on: {share: 0.125}}
  quarter: {<<: *small, train_on: {share: 0.25}}
  half: {<<: *small, train_on: {share: 0.5}}
  # MM-ReS's Table 3. A network with no pretrained encoder has five times the updates, which take no longer.
  t1: &svm {model: t1, pretrain_on: {}, train_on: &illustrated {with_images: true}, cost_factors: [1, 0.01]}
  t2: &pretrained
    model: t2
    pretrain_on: {}
    pretraining_updates: 600
    train_on: *illustrated
    updates: 100
    epochs: 2
    rate_factors: [1, 0.5]
  t3: &from_scratch {<<: *pretrained, model: t3, pretraining_updates: 3000, updates: 500}
  i1: {<<: *svm, model: i1}
  i2: &no_text {<<: *pretrained, model: i2, pretraining_updates: 0, updates: 500}
  i3: {<<: *no_text, model: i3}
  m1: {<<: *svm, model: m1}
  m2: {<<: *pretrained, model: m2}
  m3: {<<: *from_scratch, model: m3}
  m4: {<<: *pretrained, model: m4}

grounding_methods:
  ranker: {model: ranker, against: zero_shot}
  ranker-1: {model: ranker, seed: 1}
  ranker-2: {model: ranker, seed: 2}
  # SeqGMPER's Table 2
  bartner-none: &bart
    <<: &budget
      pretrain_on: {}
      pretraining_updates: 60
      train_on: *illustrated
      updates: 200
      steps_per_update: 6
      epochs: 2
      rate_factors: [1, 5]
    model: bartner
    encoder_layers: 2
    decoder_layers: 1
    pretraining_updates: 600 # A generator must also learn to write pointers, and skips entities until it has.
  bilstm-crf-none: {<<: *budget, model: bilstm_crf}
  bert-none: &minilm {<<: *budget, model: bert, encoder: minilm, depth: 3}
  bert-crf-none: {<<: *minilm, model: bert_crf}
  evg: {<<: *minilm, model: evg}
  umt-detr-evg: {<<: *minilm, model: umt_detr_evg}
  umt-evg: {<<: *minilm, model: umt_evg}
  umgf-evg: {<<: *minilm, model: umgf_evg}
  ita-evg: {<<: *minilm, model: ita_evg}
  bartner-evg: {<<: *bart, model: bartner_evg, depth: 3}
  h-index: &h_index {<<: *bart, model: h_index, regions: 20}
  seqgmper-paper: &paper {<<: *minilm, model: seqgmper_paper, regions: 10}
  seqgmper-paper-none: {<<: *paper, groundable_threshold: 1}
  seqgmper: &ours {<<: *minilm, model: seqgmper, regions: 50}
  seqgmper-none: {<<: *ours, groundable_threshold: 1}
  # Its Table 3
  paper-no-tsff: {<<: *paper, tsff: false}
  paper-no-vsff: {<<: *paper, vsff: false}
  no-tsff: {<<: *ours, tsff: false}
  no-vsff: {<<: *ours, vsff: false}
  # Its Figure 4
  h-index-5: {<<: *h_index, regions: 5}
  h-index-10: {<<: *h_index, regions: 10}
  seqgmper-paper-5: {<<: *paper, regions: 5}
  seqgmper-paper-20: {<<: *paper, regions: 20}
  seqgmper-5: {<<: *ours, regions: 5}
  seqgmper-10: {<<: *ours, regions: 10}
  seqgmper-20: {<<: *ours, regions: 20}
duration_methods: {}

predict_with: {workflow: tracker, grounding: ranker}
