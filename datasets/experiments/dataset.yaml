description: >-
  The slow methods, on the sources of `public`. The papers' methods have one seed, and MiniLM in place of BERT. T2
  has three layers of it and 8,000 sampled pairs. SeqGMPER and its baselines train for three epochs on the
  documents with images, most of which are drawings.

starter_splits: [train]
sites: []
saved_pages: {}
keep_text_only: [starter]
public_corpora: [r-fg, curd, wikihow-fg, open-photos]
corpora: {}
regions: {proposer: owlvit, encoder: owlvit}

workflow_methods:
  t1: {model: t1}
  t2: {model: t2}
  t3: {model: t3}
  trees: {model: trees}
  tracker: {model: tracker, against: trees}
  tracker-1: {model: tracker, seed: 1}
  tracker-2: {model: tracker, seed: 2}
  # As `make run` trains it
  starter: {model: tracker, epochs: 20, train_on: {corpora: [starter]}}
  starter-1: {model: tracker, epochs: 20, train_on: {corpora: [starter]}, seed: 1}
  starter-2: {model: tracker, epochs: 20, train_on: {corpora: [starter]}, seed: 2}
  # The learning curves
  starter-quarter: {model: tracker, epochs: 20, train_on: {corpora: [starter], share: 0.25}}
  starter-half: {model: tracker, epochs: 20, train_on: {corpora: [starter], share: 0.5}}
  eighth: {model: tracker, train_on: {share: 0.125}}
  quarter: {model: tracker, train_on: {share: 0.25}}
  half: {model: tracker, train_on: {share: 0.5}}
  no-starter: {model: tracker, train_on: {corpora: [r-fg, curd, open-photos]}, against: tracker}
grounding_methods:
  ranker: {model: ranker, against: zero_shot}
  ranker-1: {model: ranker, seed: 1}
  ranker-2: {model: ranker, seed: 2}
  # SeqGMPER's Table 2
  bilstm-crf-none: {model: bilstm_crf, train_on: &part {with_images: true}}
  bert-none: {model: bert, train_on: *part}
  bert-crf-none: {model: bert_crf, train_on: *part}
  bartner-none: {model: bartner, train_on: *part}
  evg: {model: evg, train_on: *part, against: seqgmper}
  umt-evg: {model: umt_evg, train_on: *part}
  umgf-evg: {model: umgf_evg, train_on: *part}
  ita-evg: {model: ita_evg, train_on: *part}
  bartner-evg: {model: bartner_evg, train_on: *part}
  h-index: {model: h_index, train_on: *part}
  seqgmper-paper: {model: seqgmper_paper, encoder: minilm, epochs: 3, train_on: *part}
  seqgmper-none: {model: seqgmper, epochs: 3, regions: 50, groundable_threshold: 1, train_on: *part}
  seqgmper: {model: seqgmper, epochs: 3, regions: 50, train_on: *part}
  # Its Table 3
  no-tsff: {model: seqgmper, epochs: 3, regions: 50, tsff: false, train_on: *part, against: seqgmper}
  no-vsff: {model: seqgmper, epochs: 3, regions: 50, vsff: false, train_on: *part, against: seqgmper}
  # Its Figure 4
  seqgmper-5: {model: seqgmper, epochs: 3, regions: 5, train_on: *part}
  seqgmper-10: {model: seqgmper, epochs: 3, regions: 10, train_on: *part}
  seqgmper-20: {model: seqgmper, epochs: 3, regions: 20, train_on: *part}

predict_with: {workflow: tracker, grounding: ranker}
