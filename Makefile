# Needs Python 3.11+, git and make. CONTRIBUTING.md describes the targets.

PYTHON ?= python3
# Optional features to install, and clients to connect without asking; both comma-separated.
EXTRAS ?=
HOSTS ?=
# Passed on to pytest or to the benchmark.
ARGS ?=

OWN_UV := .tools/uv/bin/uv
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo $(OWN_UV))
GET_UV := $(filter $(OWN_UV),$(UV))
BIN := .venv/bin
VENV := .venv/.installed

.PHONY: install test test-real lint docs bench constraints

install: | $(GET_UV)
	$(UV) tool install --force --reinstall-package kemory --compile-bytecode \
		--constraints constraints.txt ".$(if $(EXTRAS),[$(EXTRAS)])"
	"$$($(UV) tool dir --bin --color never)/kemory" connect $(if $(HOSTS),--host $(HOSTS))

test: $(VENV)
	$(BIN)/pytest -n auto $(ARGS)

# One at a time: the clients keep their real start-up limits, which a busy machine misses.
test-real: $(VENV)
	$(BIN)/pytest -m real $(ARGS)

lint: $(VENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)
	$(BIN)/python -m scripts.command_reference

bench: $(VENV)
	@$(BIN)/python -m bench $(ARGS)

# Keeps the pins that still fit. ARGS=--upgrade moves them all.
constraints: | $(GET_UV)
	$(UV) pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" --quiet -o constraints.txt $(ARGS)

$(VENV): pyproject.toml constraints.txt | $(GET_UV)
	test -x $(BIN)/python || $(UV) venv --clear .venv
	$(UV) pip install --python .venv --compile-bytecode --constraints constraints.txt \
		--editable . --requirements pyproject.toml --all-extras --group dev
	touch $@

$(OWN_UV):
	$(PYTHON) scripts/get_uv.py .tools/uv
