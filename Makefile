PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/has-runtime
TOOLS := .venv/has-tools

.PHONY: demo test lint benchmark

demo: $(RUNTIME)
	@mkdir -p build
	$(BIN)/sesqui components examples/payments.csv --src payer --dst payee --verify -o build/groups.csv
	$(BIN)/sesqui pagerank examples/payments.csv --src payer --dst payee --weight amount --verify -o build/ranks.csv
	@head -n 6 build/groups.csv build/ranks.csv

test: $(TOOLS)
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make benchmark GAP=folder ARGS="--graph kron --kernel bfs"
benchmark: $(TOOLS)
	$(BIN)/python -m benchmarks $(if $(GAP),--gap $(GAP)) $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Sesqui needs Python 3.11 or newer. Name one with: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

$(RUNTIME): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(TOOLS): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,peers]'
	@touch $@ $(RUNTIME)
