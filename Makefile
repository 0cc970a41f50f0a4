PYTHON ?= python3
BIN := .venv/bin
PACKAGES := assets cli envs evolution

BENCHMARKS ?= commands world sensing layout_search five_radars traffic views crossing environments ppo ladder runs \
	codesign collective

.PHONY: run test lint bench extras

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

# Each script prints its figures beside their peers and targets. Run nothing else meanwhile.
bench: extras .venv/.installed-bench
	for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py || exit; done

# The optional packages, so that their tests run too.
extras: .venv/.installed-test
	$(BIN)/pip install --quiet torch==2.13.0 moviepy --editable ".[sb3,pettingzoo,commonroad,mesh]"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
