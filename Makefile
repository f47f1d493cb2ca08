PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
FRONT_END := $(wildcard labextension/*.json labextension/*.mjs labextension/src/*.* labextension/src/*/*.* labextension/style/*)

# SITE=1 counts only on the command line: a cluster may have a variable of that name.
SITE :=
export TB_HPC_SITE := $(SITE)

.PHONY: demo quick test lint bench fuzz system-packages

demo: .venv/demo.stamp
	$(BIN)/python demo/start.py $(JUPYTER_ARGS)

quick: .venv/test.stamp labextension/node_modules
	$(BIN)/pytest -q -n 2 tests/unit $(PYTEST_ARGS)
	cd labextension && $(BIN)/npm test --silent

test: system-packages lint
	cd labextension && $(BIN)/npm test --silent
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)

lint: .venv/test.stamp labextension/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd labextension && $(BIN)/npm run --silent check

bench: system-packages .venv/test.stamp
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

fuzz: .venv/test.stamp
	$(BIN)/pip install --quiet atheris
	$(BIN)/python -m tests.fuzz_records -max_total_time=300 -len_control=0 -max_len=256 $(FUZZ_ARGS)

system-packages:
	sh tests/system-packages.sh

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml $(FRONT_END) | .venv/bin/python
	$(BIN)/pip install --quiet --editable '.[lab]'
	touch $@

.venv/test.stamp: pyproject.toml $(FRONT_END) | .venv/bin/python
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

labextension/node_modules: labextension/package-lock.json | .venv/test.stamp
	cd labextension && $(BIN)/npm ci
	touch $@
