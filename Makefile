PYTHON ?= python3
N_JOBS ?= -1
BIN := $(CURDIR)/.venv/bin
READY := .venv/.installed
PRETRAINED := torch==2.13.0 transformers==5.27.1 sentence-transformers==6.3.0
CHECK := book/tools/check_python.py

# Kernels run in book/, so a relative path would mean something else to them.
ifneq ($(HYBRID_DATA),)
override HYBRID_DATA := $(shell $(PYTHON) -c \
	'import os, sys; print(os.path.abspath(os.path.expanduser(sys.argv[1])))' "$(HYBRID_DATA)")
export HYBRID_DATA
endif

# One worker a core, a whole file to a worker (a notebook's cells share a kernel), one BLAS thread.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
PYTEST := $(ONE_THREAD) "$(BIN)/python" -m pytest
WORKERS := -n $(patsubst -1,auto,$(N_JOBS)) --dist loadfile

.PHONY: help book test lab photos data refresh experiments bench lint clean
.PHONY: test-site test-install test-lowest pretrained

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-13s %s\n", $$1, $$2}' Makefile

$(READY): requirements.txt pyproject.toml
	@if test -x "$(BIN)/pip"; then "$(BIN)/python" $(CHECK); else $(PYTHON) $(CHECK); fi
	test -x "$(BIN)/pip" || $(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -r requirements.txt
	touch $@

book: $(READY) ## Build the site in _build/html
	"$(BIN)/python" book/tools/draw_photographs.py
	rm -rf _build
	"$(BIN)/jupyter-book" build . --warningiserror --nitpick --keep-going --quiet
	@echo "Open $(CURDIR)/_build/html/index.html"

test: $(READY) ## Run the unit tests, the examples, and every chapter whose data is there
	$(PYTEST) $(WORKERS) --nbval --doctest-modules book/*.ipynb hybrid tests

lab: $(READY) ## Open the chapters in JupyterLab
	"$(BIN)/jupyter" trust book/*.ipynb > /dev/null # or the sliders wait until their cells are run
	"$(BIN)/jupyter" lab book/index.ipynb --ServerApp.root_dir="$(CURDIR)"

photos: $(READY) ## Download the photographs
	"$(BIN)/python" -m hybrid.datasets

data: $(READY) ## Download the tables and the posts
	"$(BIN)/python" book/tools/fetch_data.py

refresh: $(READY) ## Execute the chapters in place (CHAPTERS="book/03_blending.ipynb" for some)
	"$(BIN)/python" book/tools/refresh.py $(CHAPTERS)

experiments: $(READY) ## Run or resume the long experiments (NAMES="a b" for some)
	cd book && "$(BIN)/python" -m experiments --n-jobs $(N_JOBS) $(NAMES)

bench: $(READY) ## Measure speed and memory against their baselines
	"$(BIN)/python" -m tests.benchmarks

lint: $(READY) ## Run ruff and mypy
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" hybrid

test-site: book ## Open every built page in Chromium
	$(PYTEST) $(WORKERS) -m site tests/book

test-install: $(READY) ## Install the package in new environments and run the README's examples
	$(PYTEST) -m install tests/book

test-lowest: $(READY) ## Run the unit tests at the lowest versions that pyproject.toml allows
	$(ONE_THREAD) .ci/lowest

pretrained: $(READY) ## Add PyTorch and the pretrained encoders to .venv, and test what needs them
	grep -v '^-e' requirements.txt > .venv/pins.txt
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --no-compile \
		--constraint .venv/pins.txt $(PRETRAINED)
	$(PYTEST) -m pretrained tests/estimators tests/book/test_neural_hybrid.py \
		tests/book/test_recipes.py tests/book/test_labelling_loop.py

clean: ## Remove the built site
	rm -rf _build
