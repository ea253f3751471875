# Settings for every data set, with a section for each stage. What a data set holds, and which methods it
# trains, is in datasets/NAME/dataset.yaml.

crawl:
  snapshot: "2026-12-25" # a new date crawls again
  timeout: 30 # seconds
  retries: 2
  max_megabytes: 200 # of one download

filter:
  language: en
  min_steps: 7 # Instructables only
  max_sentences: 3 # a longer step is split into its sentences
  max_recipes: 5000 # AllRecipes only: those with the most steps stay

keyframes:
  interval: 1.0 # seconds between samples
  max_similarity: 0.85 # a frame whose ResNet-50 cosine with the last one kept is higher is dropped
  max_side: 768 # pixels
  max_frames: 3600 # a video that gives more samples is refused

align:
  order_weight: 4.0 # how strongly an image is drawn to the step at its place in the text
  coverage_bonus: 1.0 # for each step that gets an image

assemble:
  duplicate_similarity: 0.5 # cosine of two documents' word pairs

features:
  top_k: 50 # regions for each image
  precision: auto # float32, bfloat16, or auto for bfloat16 where the processor has it

# Each model's settings. A method in dataset.yaml names a model, and may override any of them.
train_workflow:
  chain: {}
  trees:
    seed: 0
    trees: 400
    depth: 5
    learning_rate: 0.03
    threshold: 0.7 # for any edge
    consumer_threshold: 0.02 # for the likeliest edge out of each step
  m3:
    seed: 0
    epochs: 12
    learning_rate: 0.001
    size: 128
    layers: 2
    dropout: 0.3
    threshold: 0.5
    consumer_threshold: 1.0 # off, as in the paper

train_grounding:
  seqgmper:
    seed: 0
    epochs: 6
    learning_rate: 0.002
    encoder_learning_rate: 0.0001
    size: 128
    dropout: 0.2
    tsff: true # textual sequential feature fusion
    vsff: true # visual sequential feature fusion
    groundable_threshold: 0.5
