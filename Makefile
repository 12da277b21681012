PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# Tests start hundreds of Pythons, each of which would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run demo test test-slow chaos lint lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev,torch]'
	$(BIN)/python -m compileall -q bot handlers
	touch $@ .venv/runnable

# The server needs no PyTorch, which can be gigabytes.
.venv/runnable: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

run: .venv/runnable
	$(BIN)/sheriff serve

demo: install
	$(BIN)/python -m tests.demo

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

chaos: install
	$(BIN)/python -m tests.chaos

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Records what is installed. torch loses its +cpu, so that each machine takes its own build.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
