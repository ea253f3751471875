# The pipeline. This file is the starter's; datasets/NAME/dvc.yaml is a generated copy with other `vars`.
# `check` fills .code/NAME/STAGE with links to the files that the stage imports, so no list is kept here.
vars: [params.yaml, datasets/starter/dataset.yaml, {name: starter, root: .},
       {python: 'env PATH="$PWD/.venv/bin:$PATH" PYTHONPATH=src python'}]

stages:
  # The stages down to `fingerprint_pages` refuse bad input while every earlier result is still in place.
  check:
    cmd: ${python} -m stages.check ${name}
    wdir: ${root}
    deps:
      - datasets/excluded.txt
      - datasets/starter/howtos
      - datasets/${name}/labels.jsonl
      - src/stepgraph
      - stages
      - pipelines
      - plugins
    params:
      - params.yaml:
      - datasets/${name}/dataset.yaml:
    outs:
      - data/${name}/inputs/check.txt
      - models/${name}/workflow/.keep: {persist: true}
      - models/${name}/grounding/.keep: {persist: true}
      - models/${name}/duration/.keep: {persist: true}
      # With these, `check` runs again if the links are missing or were made for another commit.
      - .code/${name}/links.txt: {cache: false, persist: true}
      - reports/${name}/code.csv: {cache: false, persist: true}

  download:
    cmd: ${python} -m stages.download ${name}
    wdir: ${root}
    deps:
      - data/${name}/inputs/check.txt
      - .code/${name}/download
    params:
      - datasets/${name}/dataset.yaml: [public_corpora]
    outs:
      - data/${name}/inputs/download.txt

  fingerprint:
    foreach: ${corpora}
    do:
      cmd: ${python} -m stages.fingerprint ${name} ${key}
      wdir: ${root}
      always_changed: true
      deps:
        - data/${name}/inputs/check.txt
      outs:
        - data/${name}/inputs/corpus-${key}.txt

  fingerprint_pages:
    foreach: ${saved_pages}
    do:
      cmd: ${python} -m stages.fingerprint_pages ${name} ${key}
      wdir: ${root}
      always_changed: true
      deps:
        - data/${name}/inputs/check.txt
      outs:
        - data/${name}/inputs/pages-${key}.txt

  corpora:
    cmd: ${python} -m stages.corpora ${name}
    wdir: ${root}
    deps:
      - data/${name}/inputs
      - .code/${name}/corpora
    params:
      - keyframes # for a narrated video
      - datasets/${name}/dataset.yaml: [public_corpora, corpora]
    outs:
      - data/${name}/corpora
    metrics:
      - reports/${name}/corpora.json: {cache: false}

  render:
    cmd: ${python} -m stages.render ${name}
    wdir: ${root}
    deps:
      - data/${name}/inputs/check.txt
      - datasets/starter/howtos
      - .code/${name}/render
    params:
      - datasets/${name}/dataset.yaml: [starter_splits]
    outs:
      - data/${name}/render

  crawl:
    cmd: ${python} -m stages.crawl ${name}
    wdir: ${root}
    deps:
      - data/${name}/inputs
      - data/${name}/render
      - datasets/excluded.txt
      - .code/${name}/crawl
    params:
      - crawl
      - datasets/${name}/dataset.yaml: [sites, saved_pages]
    outs:
      - data/${name}/crawl: {persist: true} # a crawl cannot be made again
    metrics:
      - reports/${name}/crawl.json: {cache: false}

  parse:
    cmd: ${python} -m stages.parse ${name}
    wdir: ${root}
    deps:
      - data/${name}/crawl
      - .code/${name}/parse
    params:
      - datasets/${name}/dataset.yaml: [sites]
    outs:
      - data/${name}/parse
    metrics:
      - reports/${name}/parse.json: {cache: false}

  filter:
    cmd: ${python} -m stages.filter ${name}
    wdir: ${root}
    deps:
      - data/${name}/parse
      - .code/${name}/filter
    params:
      - filter
      - datasets/${name}/dataset.yaml: [keep_text_only]
    outs:
      - data/${name}/filter
    metrics:
      - reports/${name}/filter.json: {cache: false}

  keyframes:
    cmd: ${python} -m stages.keyframes ${name}
    wdir: ${root}
    deps:
      - data/${name}/filter/procedures.parquet
      - .code/${name}/keyframes
    params:
      - keyframes
    outs:
      - data/${name}/keyframes
    metrics:
      - reports/${name}/keyframes.json: {cache: false}

  align:
    cmd: ${python} -m stages.align ${name}
    wdir: ${root}
    deps:
      - data/${name}/filter/procedures.parquet
      - data/${name}/keyframes
      - data/${name}/render
      - datasets/${name}/labels.jsonl
      - .code/${name}/align
    params:
      - align
      - features
    outs:
      - data/${name}/align
    metrics:
      - reports/${name}/align.json: {cache: false}

  assemble:
    cmd: ${python} -m stages.assemble ${name}
    wdir: ${root}
    deps:
      - data/${name}/align
      - data/${name}/corpora
      - data/${name}/render
      - datasets/${name}/labels.jsonl
      - .code/${name}/assemble
    params:
      - assemble
      - features.precision
    outs:
      - data/${name}/assemble
      - reports/${name}/duplicates.csv: {cache: false}
    metrics:
      - reports/${name}/assemble.json: {cache: false}

  features:
    cmd: ${python} -m stages.features ${name}
    wdir: ${root}
    deps:
      - data/${name}/assemble
      - .code/${name}/features
    params:
      - features
      - datasets/${name}/dataset.yaml: [regions]
    outs:
      - data/${name}/features
      - models/${name}/features.json
    metrics:
      - reports/${name}/features.json: {cache: false}

  examples:
    cmd: ${python} -m stages.examples ${name}
    wdir: ${root}
    deps:
      - data/${name}/assemble/labelled.parquet
      - data/${name}/features/labelled
      - .code/${name}/examples
    outs:
      - data/${name}/examples/workflow
      - data/${name}/examples/grounding
      - data/${name}/examples/duration

  train_workflow:
    foreach: ${workflow_methods}
    do:
      cmd: ${python} -m stages.train_workflow ${name} ${key}
      wdir: ${root}
      deps:
        - data/${name}/examples/workflow
        - .code/${name}/train_workflow@${key}
      params:
        - train_workflow.${item.model}
        - datasets/${name}/dataset.yaml: ["workflow_methods.${key}"]
      outs:
        - models/${name}/workflow/${key}
        - reports/${name}/curves/workflow_${key}.csv: {cache: false}

  evaluate_workflow:
    cmd: ${python} -m stages.evaluate_workflow ${name}
    wdir: ${root}
    deps:
      - data/${name}/assemble/labelled.parquet
      - data/${name}/features/labelled
      - models/${name}/workflow
      - .code/${name}/evaluate_workflow
    params:
      - datasets/${name}/dataset.yaml: [workflow_methods, predict_with]
    outs:
      - data/${name}/evaluate_workflow
      - models/${name}/workflow.json
      - reports/${name}/workflow_scores.csv: {cache: false}
      - reports/${name}/workflow_counts.csv: {cache: false}
      - reports/${name}/workflow_means.csv: {cache: false}
      - reports/${name}/workflow_differences.csv: {cache: false}
      - reports/${name}/workflow_calibration.csv: {cache: false}
    metrics:
      - reports/${name}/workflow.json: {cache: false}

  train_grounding:
    foreach: ${grounding_methods}
    do:
      cmd: ${python} -m stages.train_grounding ${name} ${key}
      wdir: ${root}
      deps:
        - data/${name}/examples/grounding
        - .code/${name}/train_grounding@${key}
      params:
        - train_grounding.${item.model}
        - features
        - datasets/${name}/dataset.yaml: ["grounding_methods.${key}"]
      outs:
        - models/${name}/grounding/${key}
        - reports/${name}/curves/grounding_${key}.csv: {cache: false}

  evaluate_grounding:
    cmd: ${python} -m stages.evaluate_grounding ${name}
    wdir: ${root}
    deps:
      - data/${name}/assemble/labelled.parquet
      - data/${name}/features/labelled
      - models/${name}/grounding
      - .code/${name}/evaluate_grounding
    params:
      - datasets/${name}/dataset.yaml: [grounding_methods, predict_with]
    outs:
      - data/${name}/evaluate_grounding
      - models/${name}/grounding.json
      - reports/${name}/grounding_scores.csv: {cache: false}
      - reports/${name}/grounding_counts.csv: {cache: false}
      - reports/${name}/grounding_means.csv: {cache: false}
      - reports/${name}/grounding_differences.csv: {cache: false}
      - reports/${name}/grounding_sweep.csv: {cache: false}
      - reports/${name}/grounding_calibration.csv: {cache: false}
    metrics:
      - reports/${name}/grounding.json: {cache: false}

  train_duration:
    foreach: ${duration_methods}
    do:
      cmd: ${python} -m stages.train_duration ${name} ${key}
      wdir: ${root}
      deps:
        - data/${name}/examples/duration
        - .code/${name}/train_duration@${key}
      params:
        - train_duration.${item.model}
        - datasets/${name}/dataset.yaml: ["duration_methods.${key}"]
      outs:
        - models/${name}/duration/${key}
        - reports/${name}/curves/duration_${key}.csv: {cache: false}

  evaluate_duration:
    cmd: ${python} -m stages.evaluate_duration ${name}
    wdir: ${root}
    deps:
      - data/${name}/assemble/labelled.parquet
      - models/${name}/duration
      - .code/${name}/evaluate_duration
    params:
      - datasets/${name}/dataset.yaml: [duration_methods, predict_with]
    outs:
      - models/${name}/duration.json
      - reports/${name}/duration_scores.csv: {cache: false}
      - reports/${name}/duration_counts.csv: {cache: false}
      - reports/${name}/duration_means.csv: {cache: false}
      - reports/${name}/duration_differences.csv: {cache: false}
    metrics:
      - reports/${name}/duration.json: {cache: false}

  predict:
    cmd: ${python} -m stages.predict ${name}
    wdir: ${root}
    deps:
      - data/${name}/assemble/unlabelled.parquet
      - data/${name}/features/unlabelled
      - models/${name}
      - .code/${name}/predict
    outs:
      - data/${name}/predict
    metrics:
      - reports/${name}/predict.json: {cache: false}

  report:
    cmd: ${python} -m stages.report ${name}
    wdir: ${root}
    deps:
      - reports/${name}/parse.json
      - reports/${name}/filter.json
      - reports/${name}/keyframes.json
      - reports/${name}/align.json
      - reports/${name}/assemble.json
      - reports/${name}/predict.json
      - reports/${name}/workflow_scores.csv
      - reports/${name}/workflow_means.csv
      - reports/${name}/workflow_differences.csv
      - reports/${name}/workflow_calibration.csv
      - reports/${name}/grounding_scores.csv
      - reports/${name}/grounding_means.csv
      - reports/${name}/grounding_differences.csv
      - reports/${name}/grounding_sweep.csv
      - reports/${name}/grounding_calibration.csv
      - reports/${name}/duration_scores.csv
      - reports/${name}/duration_differences.csv
      - reports/${name}/workflow_counts.csv
      - reports/${name}/grounding_counts.csv
      - data/${name}/assemble
      - data/${name}/evaluate_workflow
      - data/${name}/evaluate_grounding
      - data/${name}/features/labelled
      - models/${name}
      - .code/${name}/report
    params:
      - datasets/${name}/dataset.yaml: [description, regions, workflow_methods, grounding_methods, duration_methods]
    outs:
      - data/${name}/report # it shows documents, so git does not hold it
      - reports/${name}/report.md: {cache: false}
      - reports/${name}/chosen.json: {cache: false}

plots:
  - ${root}/reports/${name}/curves: {x: round, y: validation_f1, title: Training}
  - ${root}/reports/${name}/workflow_scores.csv: {template: bar_horizontal, x: edge_f1, y: name, title: Workflow}
  - ${root}/reports/${name}/grounding_scores.csv: {template: bar_horizontal, x: gmper_f1, y: name, title: Grounding}
  - ${root}/reports/${name}/grounding_sweep.csv:
      {x: regions, y: [candidate_recall, gmper_f1, gold_spans_f1], title: Regions for each image}
