# Every target does its own set-up. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOWEST := .venv/lowest
WORKERS := --numprocesses=auto --maxprocesses=4
QUICK := domain reconcile/test_rules.py reconcile/test_failures.py test_manual.py \
	crawler/fetch crawler/jobs crawler/parse crawler/sources
QUICK_TESTS := --dist=worksteal -m "not slow and not server" $(QUICK:%=plg_crawler_assets_tests/%)

.PHONY: demo test test-quick test-lowest test-slow test-exhaustive lint install constraints

demo: $(READY)
	$(BIN)/plg-crawler demo $(ARGS)

test: $(READY)
	$(BIN)/pytest $(WORKERS) --dist=worksteal -m "not slow" $(ARGS)

test-quick: $(READY)
	$(BIN)/pytest $(WORKERS) $(QUICK_TESTS) $(ARGS)

test-lowest: $(LOWEST)/.ready
	$(LOWEST)/bin/pytest $(WORKERS) $(QUICK_TESTS) $(ARGS)

# Only loadgroup keeps the tests that share the demo and the browser on one worker, and last.
test-slow: $(READY)
	$(BIN)/pytest $(WORKERS) --dist=loadgroup --no-loadscope-reorder -m "slow and not exhaustive" $(ARGS)

test-exhaustive: $(READY)
	$(BIN)/pytest $(WORKERS) --dist=loadgroup --no-loadscope-reorder -m exhaustive $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# Without compiled bytecode, every Dagster run costs twice the CPU.
$(READY): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --editable '.[celery,crawler,dev]'
	$(BIN)/python -m compileall -q plg_crawler_assets
	touch $@

# What users install is at the lowest version that pyproject.toml allows. The test tools are not.
$(LOWEST)/.ready: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra celery --extra crawler --python $(LOWEST) \
		--resolution lowest-direct --output-file $(LOWEST)/constraints.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) \
		--constraints $(LOWEST)/constraints.txt --editable '.[celery,crawler,dev]'
	touch $@

constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --output-file constraints.txt $(ARGS)
