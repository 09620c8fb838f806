PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-oldest lint export docs

demo: $(VENV)/.package
	$(BIN)/evolw demo

# Spinning OpenMP threads would fight the other notebook workers for the cores.
test: export OMP_WAIT_POLICY = PASSIVE
test: $(VENV)/.tools
	$(BIN)/nbdev_test
	$(BIN)/pytest

# With every dependency at the lower bound that settings.ini gives.
OLDEST ?= $(VENV)/oldest
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet --editable . pytest hypothesis openpyxl \
	  $$(sed -nE 's/>=/==/g; s/^(dask_)?requirements = //p' settings.ini)
	$(OLDEST)/bin/python -m pytest

lint: $(VENV)/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

export: $(VENV)/.tools
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

docs: export PYTHONPATH = $(CURDIR)/tools
docs: $(VENV)/.tools
	@command -v quarto >/dev/null || { echo "The site needs Quarto: https://quarto.org" >&2; exit 1; }
	$(BIN)/nbdev_readme
	$(BIN)/nbdev_docs

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: settings.ini setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.tools: settings.ini setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,dask]'
	touch $@ $(VENV)/.package
