# Puts `stepgraph compare` on a pull request's summary, and fails if a score is worse beyond noise.
name: compare

on:
  pull_request:
    paths: ["reports/**"]

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        dataset: [starter, public]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, and its first parent, which is the base
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install only what compare needs
        run: |
          pip install --no-deps .
          pip install --constraint requirements.lock numpy pathspec platformdirs pydantic pyyaml ruamel.yaml scipy tabulate tqdm typer
      - name: Compare
        env:
          DATASET: ${{ matrix.dataset }}
        run: stepgraph compare HEAD^1 HEAD --dataset "$DATASET" --markdown >> "$GITHUB_STEP_SUMMARY"
