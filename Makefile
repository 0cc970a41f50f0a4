PYTHON ?= python3
BIN := .venv/bin
PACKAGES := assets cli envs evolution

.PHONY: run test lint

run: .venv/.installed
	$(BIN)/roadbed evolve

test: .venv/.installed-test
	$(BIN)/pytest -q -n 2 --dist loadfile

# mypy cannot follow an editable install, so it reads links that are laid out as the installed package is.
lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed/roadbed
	for package in $(PACKAGES); do ln -sfn ../../../$$package .venv/typed/roadbed/$$package; done
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml $(PACKAGES:%=-p roadbed.%)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
