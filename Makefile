# Needs Python 3.14+, git and make. CONTRIBUTING.md describes the targets.

PYTHON ?= python3
# Optional features to install, and clients to connect without asking; both comma-separated.
EXTRAS ?= semantic
HOSTS ?=
# Passed on to pytest or to the benchmark.
ARGS ?=
# What to fuzz.
TARGETS ?= jsonc transcript hook rpc redactor
# The development environment, and the Python to make it from if not uv's choice.
VENV := .venv
VENV_PYTHON :=

OWN_UV := .tools/uv/bin/uv
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo $(OWN_UV))
GET_UV := $(filter $(OWN_UV),$(UV))
BIN := $(VENV)/bin
INSTALL := $(UV) tool install --force --reinstall-package kemory --compile-bytecode \
	--constraints constraints.txt
# uv tools ignore .python-version, and onnxruntime has no build for a later Python.
SEMANTIC_PYTHON := $(if $(findstring semantic,$(EXTRAS)),--python $(shell cat .python-version))
INSTALLED := $(VENV)/.installed

.PHONY: install test test-real lint docs bench fuzz dist constraints

# No marker tells of musl or an old macOS, where the default extra cannot be installed.
install: | $(GET_UV)
	$(INSTALL) $(SEMANTIC_PYTHON) ".$(if $(EXTRAS),[$(EXTRAS)])" \
		$(if $(filter file,$(origin EXTRAS)),|| $(INSTALL) .)
	"$$($(UV) tool dir --bin --color never)/kemory" connect $(if $(HOSTS),--host $(HOSTS))

test: $(INSTALLED)
	$(BIN)/pytest -n auto $(ARGS)

# One at a time: the clients keep their real start-up limits, which a busy machine misses.
test-real: $(INSTALLED)
	$(BIN)/pytest -m real $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m scripts.command_reference
	$(BIN)/python -m scripts.client_table

bench: $(INSTALLED)
	@$(BIN)/python -m bench $(ARGS)

# In an environment of its own: atheris has wheels for few systems.
fuzz: | $(GET_UV)
	for target in $(TARGETS); do \
		$(UV) run --no-project --isolated --with atheris \
			python -m scripts.fuzz $$target -max_total_time=120 $(ARGS) || exit; \
	done

# The wheel is built from the sdist, which shows that the sdist is whole.
dist: | $(GET_UV)
	$(UV) build --clear --no-create-gitignore

# Keeps the pins that still fit. ARGS=--upgrade moves them all.
constraints: | $(GET_UV)
	$(UV) pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.14 \
		--no-annotate --custom-compile-command "make constraints" --quiet -o constraints.txt $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt .python-version | $(GET_UV)
	$(UV) venv --clear $(if $(VENV_PYTHON),--python "$(VENV_PYTHON)") $(VENV)
	$(UV) pip install --python $(VENV) --compile-bytecode --constraints constraints.txt \
		--editable . --requirements pyproject.toml --all-extras --group dev
	touch $@

$(OWN_UV):
	$(PYTHON) scripts/get_uv.py .tools/uv
