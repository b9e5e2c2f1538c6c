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

# $(call build_for,TESTS,MODULE): a part that only these slow tests use. They cannot build it: the site has no uplink.
build_for = $(if $(findstring not slow,$(TESTS)),,$(if $(filter tests/live $(1),$(TESTS)),$(AS_ROOT) $(BIN)/python -m $(2)))

test-live: tools
	$(call build_for,%addons.py %example_app.py %own_charts.py,tests.lab.kubernetes_plugin)
	$(call build_for,%hypervisors.py %guarded_hosts.py,tests.lab.remote)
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
