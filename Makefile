# Each target first does any set-up that is missing, in .venv. PYTHON is 3.11, 3.12 or 3.13.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run app test test-slow lint reference docs

# Add keys with ARGS, as in: make run ARGS="instances=2"
run: $(READY)
	$(BIN)/python -m simlab experiment=lesion_sweep $(ARGS)

app: $(READY)
	$(BIN)/python -m simlab app

# A thread for each of two workers: with more, they wait on each other.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

test-slow: $(READY)
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: $(READY)
	$(BIN)/python -m simlab.config.manual > docs/reference.md

# The manual as a site. Open build/docs/index.html.
docs: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[docs]"
	$(BIN)/python -m sphinx --quiet --fail-on-warning docs build/docs

$(READY): setup.cfg constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,search]"
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
		{ echo "simlab needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv
