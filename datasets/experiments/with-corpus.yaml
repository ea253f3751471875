# `make experiments CORPUS=FILE.jsonl` starts datasets/experiments-own/dataset.yaml from this file.
description: >-
  The slow workflow methods, on the sources of `public` and your own procedures as the corpus `own`. MM-ReS's
  ten methods have one seed, and train on the documents with images; T2, M2 and M4 have three layers of MiniLM,
  and T2 and M2 up to 8,000 sampled pairs. Grounding is trained for one epoch, and its scores mean little.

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
  seqgmper: {model: seqgmper, epochs: 1, train_on: {with_images: true}} # only so that the pipeline is whole

predict_with: {workflow: tracker, grounding: seqgmper}
