DATASET ?= starter
PYTHON ?= python3.11

BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
PIPELINE := $(if $(filter starter,$(DATASET)),dvc.yaml,datasets/$(DATASET)/dvc.yaml)
UNSHARE := unshare --mount $(if $(filter 0,$(shell id -u)),,--map-root-user)
export CORPUS WEIGHTS TASKS
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: run experiments release refresh serve test test-all drills labelling-check gpu-check lint setup cluster gpu lock

## Run the pipeline: make run [DATASET=public], or make run DATASET=own CORPUS=FILE_OR_FOLDER,
## or make run DATASET=paper WEIGHTS=FOLDER. With TASKS=workflow, a new data set has only your corpus and that task.
## JOBS=N trains that many methods at a time.
run: setup
	@$(BIN)/python scripts/dataset.py "$(DATASET)" "$$CORPUS" "$$WEIGHTS" "$$TASKS"
	$(if $(JOBS),$(BIN)/python scripts/train_parallel.py $(PIPELINE) "$(JOBS)")
	$(BIN)/dvc repro $(PIPELINE)

## The slow methods, more seeds and learning curves: make experiments [CORPUS=FILE_OR_FOLDER] [JOBS=2]
experiments:
	@$(MAKE) --no-print-directory run DATASET=experiments$(if $(CORPUS),-own) JOBS=$(or $(JOBS),2)

## Train the models that come with the package, and put them in it.
release:
	@$(MAKE) --no-print-directory run DATASET=release
	$(BIN)/python scripts/package_models.py

## One refresh now, or refreshes on their schedule: make refresh [DATASET=web]
refresh serve: setup
	$(BIN)/python -m pipelines.refresh $(@:refresh=run) $(if $(filter file,$(origin DATASET)),web,$(DATASET))

## The lint and the quick tests.
test: lint
	$(PYTEST) -m "not slow"

## The lint and every test but the drills.
test-all: lint
	$(PYTEST)

## Real faults, S3, a work pool and, as root, Ray and Slurm on three hosts.
## The namespace lets them mount a small disk and fill it.
drills: cluster
	$$($(UNSHARE) true 2>/dev/null && echo $(UNSHARE)) $(BIN)/pytest tests/drills -k "not label_studio"

## The labelling loop, with a real Label Studio and Chromium.
labelling-check: setup
	$(BIN)/pytest tests/drills/test_label_studio.py

## The GPU's agreement with the CPU, and its rates.
gpu-check: setup
	$(BIN)/python -m benchmarks.rates --device cuda
	$(BIN)/pytest tests/compute/test_devices.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# A project from `stepgraph init` has no code of its own to install.
setup: $(if $(wildcard pyproject.toml),.venv/installed)
	@scripts/install-ffmpeg.sh .venv
	@command -v git >/dev/null || { echo "error: DVC needs git. Install it, then run make again." >&2; exit 1; }
	@test -e .git || git init --quiet
	@$(BIN)/python scripts/link_code.py

## Add Ray and S3.
cluster: setup
	$(BIN)/python scripts/install.py cluster

## Install the builds of torch and faiss for this machine's GPUs, or for other machines':
## make gpu [CUDA=cu126] [FAISS=cpu] [TORCH_INDEX=URL]
gpu: setup
	$(BIN)/python scripts/install.py gpu

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info[:2] != (3, 11))' 2>/dev/null || { \
		echo "error: stepgraph needs Python 3.11 with venv (on Debian: python3.11-venv)." \
			"Install it, or name it with PYTHON=/path/to/python." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	@echo "Installing the locked packages. The first time takes a few minutes."
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python scripts/install.py setup
	@touch $@

## Lock the dependencies again, after a change to pyproject.toml. It needs uv.
lock: COMPILE = uv pip compile --quiet pyproject.toml --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make lock"
lock:
	$(COMPILE) --extra dev --output-file requirements.lock
	$(COMPILE) --all-extras --constraints requirements.lock --output-file requirements-cluster.lock
