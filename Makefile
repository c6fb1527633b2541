PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo demo-console demo-ceph demo-cloud demo-openstack test test-lab test-slow bench lint pins library surface

setup: $(READY)

# Where Python may not write bytecode, as in many containers, each command would compile the source anew.
$(READY): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Moorage needs Python 3.11 or newer: make PYTHON=...")'
	@if command -v uv >/dev/null; then \
		uv venv --quiet --allow-existing --python "$$(command -v $(PYTHON))" .venv && \
		uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .; \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet -r requirements.txt -e .; \
	fi
	@$(BIN)/python -m compileall -q src lab
	@touch $@

demo: $(READY)
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo

demo-console: $(READY)
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo-console

demo-ceph: $(READY)
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo-ceph

demo-cloud: $(READY)
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo-cloud

demo-openstack: $(READY)
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo-openstack

test: $(READY)
	$(BIN)/pytest -q -n auto --ignore=tests/lab --ignore=tests/slow

test-lab: $(READY)
	$(BIN)/pytest -q --timeout=1200 --durations=10 -m "not slow" tests/lab

test-slow: $(READY)
	@MOORAGE_TEST_SYSTEM=$(SYSTEM) $(BIN)/python -m tests.suites $(SUITE)

bench: $(READY)
	@$(BIN)/python -m bench $(PARTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

library: $(READY)
	$(BIN)/python -m tests.files.library_page

surface: $(READY)
	$(BIN)/python -m tests.compatibility.surface
	$(BIN)/python -m tests.compatibility.cloud_stub

pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --all-extras --group dev \
		pyproject.toml -o requirements.txt
