PYTHON ?= python3
BIN := .venv/bin

# Nothing here may reach a real AWS account.
export AWS_EC2_METADATA_DISABLED := true
export AWS_ACCESS_KEY_ID := test
export AWS_SECRET_ACCESS_KEY := test
export AWS_DEFAULT_REGION := us-east-1
export SAM_CLI_TELEMETRY := 0

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/pagewalk demo

test: .venv/dev
	$(BIN)/pytest -q -n 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	$(BIN)/python -m compileall -q layers/core/pagewalk  # as pip does for any install but an editable one
	touch $@

.venv/dev: .venv/installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

include $(wildcard make/*.mk)
