PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo test lint format benchmark wheel lock

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing the locked dependencies, which takes a few minutes the first time."
	$(INSTALL) --editable ".[dask,nn,postgres,dev]"
	touch $@

demo: install
	$(BIN)/lodeflow demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# mypy and import-linter do not follow the package-dir mapping, so they get the installed layout.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/check && mkdir -p build/check
	cp -R lodeflow pyproject.toml build/check/
	cp -R flows tasks sql build/check/lodeflow/
	cd build/check && ../../$(BIN)/mypy --cache-dir ../../.mypy_cache lodeflow
	cd build/check && ../../$(BIN)/lint-imports --no-cache

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

# An old client, with which the tests open the warehouse.
.venv/duckdb-1: .venv/installed
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $@ duckdb==1.1.3
	touch $@

.venv/peers: .venv/installed benchmarks/peers.txt
	$(INSTALL) --requirement benchmarks/peers.txt
	touch $@

benchmark: .venv/peers
	$(BIN)/python -m benchmarks $(SUITES)

# A stale build/ would put deleted files back in.
wheel: install
	rm -rf build dist
	$(BIN)/python -m build --wheel

# Needs uv. The file holds constraints, so pip installs only the pins that its PyTorch build needs.
lock:
	echo "torch==2.13.0" | uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--constraints - --no-annotate --custom-compile-command "make lock" --quiet -o constraints.txt
