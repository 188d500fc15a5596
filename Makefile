# Each target installs what it needs into .venv first, unless it says otherwise.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark docs test-install test-oldest test-newest
.PHONY: kernel-runs test-fast gpu gpu-pack gpu-tables gpu-rehearsal

demo: .venv/has-base
	$(BIN)/python examples/embed_communities.py $(ARGS)

test: .venv/has-test
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

test-fast: .venv/has-test
	$(BIN)/pytest -q -n auto --dist worksteal --device cpu -m "not slow and not needs_cupy" $(ARGS)

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-docs
	$(BIN)/sphinx-build -q --fail-on-warning --fresh-env --conf-dir docs . build/docs
	cp build/docs/README.html build/docs/index.html

kernel-runs: .venv/has-test
	$(BIN)/python -m tests.project.kernel_runs

test-install:
	PYTHON=$(PYTHON) .ci/install

# In environments of their own. PyTorch stays out: its one tested version is in .venv.
test-oldest: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-oldest test-newest: test-%:
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/pip install -q uv
	echo torch | .venv-$*/bin/uv pip install -q -p .venv-$* --resolution $(RESOLUTION) --excludes /dev/stdin -e ".[test]"
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-$*/kernels .venv-$*/bin/pytest -q -n auto -k "not torch" $(ARGS)

benchmark: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

# For a GPU machine with no network: see docs/testing.md. These two use no .venv.
gpu-pack:
	$(PYTHON) -m benchmarks.staged pack $(ARGS)

gpu:
	$(PYTHON) -m benchmarks.staged run $(ARGS)

gpu-rehearsal: .venv/has-test
	$(BIN)/python -m benchmarks.staged run $(ARGS) --host-cupy

gpu-tables: .venv/has-test
	$(BIN)/python -m benchmarks.staged tables

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-test .venv/has-bench .venv/has-docs: .venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
