PYTHON ?= python3
ALGORITHM ?=
NODES ?= 5
IMPL ?=
JOBS ?= 2

BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest --numprocesses=$(JOBS) --dist=worksteal --durations=20

.PHONY: demo setup quick test lint soak bench cluster-up cluster-down pin clean

demo: $(READY)
	@$(BIN)/python -m scripts.demo

setup: $(READY)

# Installing also compiles the contracts, so a changed .proto installs again.
$(READY): pyproject.toml setup.py requirements-dev.txt $(shell find protos -name '*.proto')
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Partita needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable '.[dev]'
	@touch $@

quick: lint
	$(PYTEST) --quick

test: lint
	$(PYTEST)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# It leaves out what has passed on the same code, unless AGAIN=1.
soak: $(READY)
	DEEP='$(DEEP)' $(PYTEST) -m soak $(if $(AGAIN),,--resume) $(if $(ALGORITHM),--algorithm '$(ALGORITHM)')

bench: $(READY)
	$(BIN)/python -m scripts.bench_cluster
	$(BIN)/python -m scripts.bench_hub
	$(BIN)/python -m scripts.bench_heal
	$(BIN)/python -m scripts.bench_sim
	$(BIN)/python -m scripts.bench_chord
	$(BIN)/python -m scripts.bench_checks
	$(BIN)/python -m scripts.bench_counterexamples
	$(BIN)/python -m scripts.bench_checkers
	$(BIN)/python -m scripts.bench_linearizability
	$(BIN)/python -m scripts.bench_routing
	$(BIN)/python -m scripts.bench_report
	$(BIN)/python -m scripts.bench_grade --students 44 --sample 22
	$(BIN)/python -m scripts.bench_programs
	$(BIN)/python -m scripts.bench_simulated_programs right
	$(BIN)/python -m scripts.bench_grade_programs

cluster-up: $(READY)
	@$(BIN)/partita up '$(or $(ALGORITHM),bully)' --nodes '$(NODES)' $(if $(IMPL),--impl '$(IMPL)')
	@echo 'To have `partita` on your PATH: . $(BIN)/activate'

cluster-down: $(READY)
	@$(BIN)/partita down

# One file of pins for every system and Python, with markers where they need different versions.
pin: $(READY)
	$(BIN)/uv pip compile --quiet --universal --upgrade --no-header --no-annotate --extra dev \
		--no-emit-package pip --no-emit-package setuptools --output-file requirements-dev.txt pyproject.toml

clean:
	rm -rf .venv build dist src/partita/v1 *.egg-info
