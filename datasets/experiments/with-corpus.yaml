# `make experiments CORPUS=FILE.jsonl` starts datasets/experiments-own/dataset.yaml from this file.
description: >-
  The slow methods, on the sources of `public` and your own procedures as the corpus `own`. The papers' methods
  have one seed, and MiniLM in place of BERT. MM-ReS's ten train on the documents with images; T2, M2 and M4 have
  three layers, and T2 and M2 up to 8,000 sampled pairs. SeqGMPER and its baselines train for three epochs on
  `own` alone.

starter_splits: [train]
sites: []
saved_pages: {}
keep_text_only: [starter]
public_corpora: [r-fg, curd, wikihow-fg, open-photos]
corpora: {}
regions: {proposer: owlvit, encoder: owlvit}

workflow_methods:
  t1: {model: t1, train_on: {with_images: true}}
  t2: {model: t2, train_on: {with_images: true}}
  t3: {model: t3, train_on: {with_images: true}}
  i1: {model: i1, train_on: {with_images: true}}
  i2: {model: i2, train_on: {with_images: true}}
  i3: {model: i3, train_on: {with_images: true}}
  m1: {model: m1, train_on: {with_images: true}, against: t1}
  m2: {model: m2, train_on: {with_images: true}, against: t2}
  m3: {model: m3, train_on: {with_images: true}, against: t3}
  m4: {model: m4, train_on: {with_images: true}, against: t3}
  tracker: {model: tracker, against: chain}
  tracker-1: {model: tracker, seed: 1}
  tracker-2: {model: tracker, seed: 2}
  tracker-images: {model: tracker, images: true, against: tracker}
grounding_methods:
  ranker: {model: ranker, against: zero_shot}
  ranker-1: {model: ranker, seed: 1}
  ranker-2: {model: ranker, seed: 2}
  # As `make run` trains it
  starter: {model: ranker, train_on: {corpora: [starter]}, against: zero_shot}
  starter-1: {model: ranker, train_on: {corpora: [starter]}, seed: 1}
  starter-2: {model: ranker, train_on: {corpora: [starter]}, seed: 2}
  # SeqGMPER's Table 2
  bilstm-crf-none: {model: bilstm_crf, train_on: &part {corpora: [own]}}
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
