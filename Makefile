PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := -m pip install --quiet --disable-pip-version-check

unexport PYTHONDONTWRITEBYTECODE  # the tests start hundreds of processes, and each would compile the package again

.PHONY: demo cluster test lint bench lock

demo: $(VENV)/.local
	@$(BIN)/pilothouse demo $(ARGS)

# Needs PostgreSQL's programs and Temporal's command; see docs/cluster.md.
cluster: $(VENV)/.dev
	@$(BIN)/python -m pilothouse.cluster $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv-bench/.peers
	.venv-bench/bin/python -m benchmarks $(ARGS)

# Needs uv. Add ARGS=--upgrade to move every package to its newest release.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate --no-header \
		--quiet --output-file requirements.lock $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pilothouse needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.local $(VENV)/.dev: $(VENV)/.%: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing Pilothouse into $(VENV)" >&2
	@$(BIN)/python $(INSTALL) --constraint requirements.lock --editable '.[$*]' >&2
	@touch $@

.venv-bench/.peers: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(INSTALL) --requirement benchmarks/requirements.txt --editable .
	@touch $@
