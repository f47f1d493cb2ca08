# The system's Python where it will do: it is built for speed, and pyenv's is a third slower.
IS_USABLE := import ensurepip, sys; assert sys.version_info >= (3, 10)
PYTHON ?= $(shell /usr/bin/python3 -c '$(IS_USABLE)' 2>/dev/null && echo /usr/bin/python3 || echo python3)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
FRONT_END := $(wildcard labextension/*.json labextension/*.mjs) $(shell find labextension/src labextension/style -type f)
# uv compiles nothing, so Python must keep what it compiles on import.
unexport PYTHONDONTWRITEBYTECODE

# SITE=1 counts only on the command line: a cluster may have a variable of that name.
SITE :=
export TB_HPC_SITE := $(SITE)

# Two for each of two cores, since tests wait much.
WORKERS := 4
FUZZ_TARGETS := records summaries marks hparams
LINTERS := lint-front-end lint-types lint-python

.PHONY: demo quick test test-front-end lint $(LINTERS) bench fuzz system-packages

demo: .venv/demo.stamp
	$(BIN)/python demo/start.py $(JUPYTER_ARGS)

quick: .venv/test.stamp test-front-end
	$(BIN)/pytest -q -n 2 tests/unit $(PYTEST_ARGS)

test:
	$(MAKE) --no-print-directory -j 3 system-packages $(LINTERS) test-front-end
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)

test-front-end: .venv/test.stamp labextension/node_modules
	cd labextension && $(BIN)/npm test --silent

lint:
	$(MAKE) --no-print-directory -j 3 $(LINTERS)

lint-python: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

lint-types: .venv/test.stamp
	$(BIN)/mypy

lint-front-end: .venv/test.stamp labextension/node_modules
	cd labextension && $(BIN)/npm run --silent check

# Compiled first, as pip would leave it, because start-up times are measured.
bench: system-packages .venv/test.stamp
	-$(BIN)/python -m compileall -qq -j 0 .venv/lib jupyter_tb_hpc
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

# Instrumented code leaks memory, which the same inputs do not without the fuzzer.
fuzz: .venv/test.stamp
	$(BIN)/pip install --quiet atheris
	for target in $(FUZZ_TARGETS); do \
		$(BIN)/python -m tests.fuzz.$$target -max_total_time=300 -len_control=0 -max_len=256 \
			-rss_limit_mb=8192 $(FUZZ_ARGS) || exit; \
	done

system-packages:
	sh tests/system-packages.sh

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml $(FRONT_END) | .venv/bin/python
	$(BIN)/pip install --quiet --editable '.[lab]'
	touch $@

.venv/bin/uv: | .venv/bin/python
	$(BIN)/pip install --quiet uv

.venv/test.stamp: pyproject.toml $(FRONT_END) | .venv/bin/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[test]' \
		--reinstall-package jupyter-tb-hpc --excludes tests/support/excluded-packages.txt
	touch $@

# Building the front end, which the install above may just have done, installs these too.
labextension/node_modules: labextension/package-lock.json | .venv/test.stamp
	test -d $@ && test $@ -nt $< || (cd labextension && $(BIN)/npm ci --no-audit --no-fund)
	touch $@
