PYTHON ?= python3
INSTALL = .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint everything reference

demo: .venv/.core
	.venv/bin/rejoinder demo -o demo

test: .venv/.dev
	.venv/bin/python -m pytest

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Adds PyTorch, Ray and the rest, so that no test is skipped for want of a package.
everything: .venv/.all

reference: .venv/.core
	.venv/bin/python scripts/reference.py > docs/reference.md

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) ".[dev]"
	@touch $@

.venv/.all: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) ".[dev,train,ray,s3,test-servers]"
	@touch $@ .venv/.dev
