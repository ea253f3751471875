description: >-
  The slow workflow methods, on the sources of `public`. MM-ReS's text methods have one seed, and T2 has three
  layers of MiniLM and 8,000 sampled pairs. Grounding is trained for one epoch, and its scores mean little.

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
  seqgmper: {model: seqgmper, epochs: 1, train_on: {with_images: true}} # only so that the pipeline is whole

predict_with: {workflow: tracker, grounding: seqgmper}
