PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# DuckDB spends a test's time on planning, and much of that in glibc's malloc.
MALLOC := glibc.malloc.tcache_count=512:glibc.malloc.top_pad=33554432:glibc.malloc.mmap_threshold=33554432
PYTEST := GLIBC_TUNABLES=$(MALLOC) OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --dist worksteal

.PHONY: run quick quick-pytest test pytest lint format bench

run: .venv/installed
	@$(BIN)/langgap advise --languages de --translation none,pivot --retrieval lexical --passages 1 \
		--sample 20

# Lint, and the tests that are fast and need no server, browser, model or public data.
quick: .venv/installed-dev
	@$(MAKE) --no-print-directory -j 2 lint quick-pytest

# Merely collecting the tests of local models would import torch.
quick-pytest: .venv/installed-dev
	$(PYTEST) -n 2 --ignore tests/models/local \
		-m 'not (prefect or postgres or real_server or browser or real_data or model or slow)'

test: .venv/installed-dev
	@$(MAKE) --no-print-directory -j 2 lint pytest

# A worker more than CI has cores, since many tests wait for servers and disks.
pytest: .venv/installed-dev
	$(PYTEST) -n 3

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# In turn, since each needs the machine to itself. See docs/measured.md.
bench: .venv/installed-dev .venv/peers/inspect/installed .venv/peers/lm-eval/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/flows.py
	$(BIN)/python benchmarks/languages.py
	$(BIN)/python benchmarks/warehouse.py
	$(BIN)/python benchmarks/traffic.py
	$(BIN)/python benchmarks/local.py
	.ci/with-postgres $(BIN)/python benchmarks/cluster.py

.venv/peers/%/installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip --quiet --disable-pip-version-check install -r $<
	@touch $@

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "langgap needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	$(PIP) install -c constraints.txt -e '.[local]'
	@touch $@

# The link lets mypy and editors see the five folders as one package.
# The tests open the warehouse with DuckDB 1 as well.
.venv/installed-dev: pyproject.toml constraints.txt | .venv/bin/pip
	$(PIP) install -c constraints.txt -e '.[local,azure,vocab,dask,dev]'
	$(PIP) install --upgrade --no-deps --target .venv/duckdb-1 duckdb==1.1.3
	mkdir -p .venv/typed && ln -sfn ../.. .venv/typed/langgap
	@touch .venv/installed $@
