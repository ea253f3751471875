DATASET ?= starter
PYTHON ?= python3.11

BIN := .venv/bin
PIPELINE := $(if $(filter starter,$(DATASET)),dvc.yaml,datasets/$(DATASET)/dvc.yaml)
export CORPUS WEIGHTS
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: run experiments test lint setup lock

## Run the pipeline: make run [DATASET=public], or make run DATASET=own CORPUS=FILE.jsonl,
## or make run DATASET=paper WEIGHTS=FOLDER
run: setup
	@$(BIN)/python scripts/dataset.py "$(DATASET)" "$$CORPUS" "$$WEIGHTS"
	$(BIN)/dvc repro $(PIPELINE)

## The slow methods, more seeds and learning curves: make experiments [CORPUS=FILE.jsonl]
experiments:
	@$(MAKE) --no-print-directory run DATASET=experiments$(if $(CORPUS),-own)

test: lint
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: .venv/installed
	@scripts/install-ffmpeg.sh .venv
	@command -v git >/dev/null || { echo "error: DVC needs git. Install it, then run make again." >&2; exit 1; }
	@test -e .git || git init --quiet

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info[:2] != (3, 11))' 2>/dev/null || { \
		echo "error: stepgraph needs Python 3.11 with venv (on Debian: python3.11-venv)." \
			"Install it, or name it with PYTHON=/path/to/python." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	@echo "Installing the locked packages. The first time takes a few minutes."
	$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

## Lock the dependencies again, after a change to pyproject.toml. It needs uv.
lock:
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock
