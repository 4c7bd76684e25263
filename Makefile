PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
NODE_READY := node_modules/.package-lock.json

.PHONY: demo test quick lint bench pins

demo: $(READY)
	$(BIN)/transect-site demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup

quick: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile -m quick

lint: $(READY) $(NODE_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: $(READY)
	$(BIN)/python benchmarks/bench.py $(CASES)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
pins:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

$(NODE_READY): package.json package-lock.json
	npm ci
