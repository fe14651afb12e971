PYTHON ?= python3
BIN := .venv/bin
# For test-versions: a version, a range or a path. uv looks on the PATH, or else downloads one.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= >=3.12
# pyenv hides the versions that are not selected.
PYENV_BINS := $(wildcard $(shell pyenv root 2>/dev/null)/versions/3.*/bin)
UV := $(BIN)/uv --quiet
USERS_GET := --requirements pyproject.toml $(addprefix --extra ,xgboost catboost skops excel)
VERSION_TESTS := tests/versions/exchange.py tests/versions/product.py tests/models \
	tests/test_explain.py

.PHONY: report test test-versions lint

report: .venv/installed
	$(BIN)/reportgen build --config article.toml

test: .venv/installed-test
	$(BIN)/pytest -n 2

# The floors of pyproject.toml, and today's releases. Each reads the models that the other saved.
test-versions: export PATH := $(PATH)$(subst $() ,,$(PYENV_BINS:%=:%))
test-versions: .venv/installed-test
	$(UV) venv --clear --python "$(OLDEST_PYTHON)" .venv/oldest
	$(UV) venv --clear --python "$(NEWEST_PYTHON)" .venv/newest
	$(UV) pip install --python .venv/oldest $(USERS_GET) --resolution lowest-direct
	$(UV) pip install --python .venv/newest $(USERS_GET) --upgrade
	$(MAKE) -j 2 saved-by-oldest saved-by-newest
	$(MAKE) -j 2 --keep-going --output-sync tested-on-oldest tested-on-newest

saved-by-%:
	$(UV) pip install --python .venv/$* pytest
	.venv/$*/bin/python -m tests.versions.exchange .venv/$*/saved

tested-on-%:
	SAVED_MODELS=.venv/$(filter-out $*,oldest newest)/saved NUMBA_CACHE_DIR=$(CURDIR)/.venv/numba-$* \
		OMP_NUM_THREADS=1 .venv/$*/bin/pytest -p no:cacheprovider $(VERSION_TESTS)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@ .venv/installed
