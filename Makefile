# Each target does its own set-up. The lab needs root, and asks sudo for it.
PYTHON ?= python3.15
HOSTS ?= vms
TESTS ?= tests/live

BIN := .venv/bin
INSTALLED := .venv/installed
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=KUBEHATCH_LAB,KUBEHATCH_PLUGINS env "PATH=$(PATH)")
LAB := $(AS_ROOT) $(BIN)/python -m tests.lab

.PHONY: test lint test-live demo kubectl bench soak lab-down tools

test: tools
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	git ls-files -z '*.sh' .ci/run | xargs -0 $(BIN)/shellcheck

# The kubernetes plugin takes minutes to compile, so it is built only for the slow tests that use it.
WITH_ADDONS = $(if $(findstring not slow,$(TESTS)),,$(filter tests/live %addons.py %example_app.py %own_charts.py,$(TESTS)))

test-live: tools
	$(if $(WITH_ADDONS),$(AS_ROOT) $(BIN)/python -m tests.lab.kubernetes_plugin)
	$(LAB) run pytest $(TESTS)

demo: tools
	$(LAB) up
	$(LAB) enter python -m tests.lab.demo $(HOSTS)

kubectl:
	@$(LAB) enter python -m tests.lab.demo kubectl $(ARGS)

bench: tools
	$(LAB) run python -m benchmarks $(ARGS)

soak: tools
	$(LAB) run python -m benchmarks.soak $(ARGS)

lab-down: $(INSTALLED)
	$(LAB) down

tools: $(INSTALLED)
	$(BIN)/python -m tests.lab tools

$(INSTALLED): pyproject.toml
	@command -v $(PYTHON) >/dev/null || { echo "kubehatch needs Python 3.15: install it, or run make PYTHON=/its/path" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test,live,lint]'
	touch $@
