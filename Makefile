PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-lab lint bundle

setup: .venv/.done

.venv/.done: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: setup
	$(BIN)/pytest -q -n auto --ignore tests/lab

test-lab: setup
	$(BIN)/pytest -q tests/lab

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

bundle: setup
	$(BIN)/python -m tools.bundle
