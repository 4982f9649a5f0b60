PYTHON ?= python3
INSTALL = .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable
# pip compiles what it copies, but not what it links to. Without this, a read-only checkout starts slowly.
COMPILE = .venv/bin/python -m compileall -q src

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
	$(COMPILE)
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) ".[dev]"
	$(COMPILE)
	@touch $@

.venv/.all: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) ".[dev,qlora,ray,s3,test-servers]"
	$(COMPILE)
	@touch $@ .venv/.dev
