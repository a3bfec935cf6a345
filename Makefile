PYTHON ?= python3
UV_VERSION := 0.14.0
BIN := $(CURDIR)/.venv/bin
UV := .venv/bin/uv
INSTALLED := .venv/installed

.PHONY: install demo test test-longer test-slow test-browser test-install test-servers test-distributed test-examples lock bench

install: $(INSTALLED)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)

$(INSTALLED): requirements.lock pyproject.toml | $(UV)
	$(UV) pip install --quiet --python .venv --compile-bytecode -r requirements.lock
	$(UV) pip install --quiet --python .venv --no-deps --editable .
	.venv/bin/python -m compileall -q --invalidation-mode timestamp kh_core kh_resources kh_assets kh_sensors kh_app knowledge_hub
	touch $@

demo: install
	cd examples && "$(BIN)/kh" ingest
	cd examples && "$(BIN)/kh" search "How many days of holiday do I get?" -k 3
	@echo
	@echo "To open the Dagster UI:  cd examples && ../.venv/bin/kh ui"
	@echo "To stop the servers:     cd examples && ../.venv/bin/kh down"

test: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/pytest -n 2 --dist worksteal

# The tests that `make test` has no time for.
test-longer: install
	.venv/bin/pytest -n 2 --dist worksteal -m longer

test-slow test-browser test-install test-servers: test-%: install
	.venv/bin/pytest -m $*

test-distributed: install
	@command -v redis-server >/dev/null || { echo "These tests need redis-server on PATH: install Redis first." >&2; exit 1; }
	$(UV) pip install --quiet --python .venv --compile-bytecode -c requirements.lock -r deploy/extras.lock
	.venv/bin/pytest -m distributed

# In an environment of its own, since these libraries would hold back the hub's.
test-examples: | $(UV)
	$(UV) venv --quiet --allow-existing --python .venv .venv-examples
	$(UV) pip install --quiet --python .venv-examples --editable . --group dev -r examples/code/requirements.txt
	.venv-examples/bin/pytest -m examples tests/api/test_examples.py

lock: | $(UV)
	$(UV) pip compile pyproject.toml --group dev --extra aws --extra docling --extra sftp --extra smb --extra webdav --extra imap --universal --python-version 3.11 --no-header --no-annotate --quiet -o requirements.lock
	$(UV) pip compile pyproject.toml --extra celery --extra kubernetes -c requirements.lock --universal --python-version 3.11 --no-header --no-annotate | grep -vxFf requirements.lock > deploy/extras.lock

bench: install
	.venv/bin/python -m benchmarks.race $(CORPUS) $(ARGS)
