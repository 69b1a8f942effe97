PYTHON ?= python3
BIN := .venv/bin

.PHONY: reports reports-full test test-bounds lab setup lint bench lock

reports: .venv/compiled  ## Render the record in reports/full; then run every notebook through papermill, into reports/quick
	$(BIN)/gaworkbench render reports/full
	$(BIN)/gaworkbench reproduce $(ARGS)

reports-full: .venv/compiled  ## Make the record anew, with every seed
	$(BIN)/gaworkbench reproduce --profile full

test: setup
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-bounds: setup  ## The solvers' tests, with numba checking every index; its cache does not tell the two builds apart
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.venv/numba-bounds $(BIN)/pytest -n 2 $(addprefix tests/,engine paths routes grids soccer slime tours)

lab: .venv/compiled
	$(BIN)/jupyter lab notebooks

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/peers-installed  ## ARGS names the benchmarks to run; all by default
	$(BIN)/python -m benchmarks $(ARGS)

setup: .venv/installed

# pip takes minutes over this stack and uv seconds, so pip installs only uv.
.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gaworkbench needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	touch $@

.venv/compiled: .venv/installed $(wildcard gaworkbench/*.py gaworkbench/*/*.py)
	$(BIN)/python compile_solvers.py
	touch $@

.venv/peers-installed: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock --group peers
	touch $@

lock:  ## Write requirements.lock again from pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --group dev -o requirements.lock
