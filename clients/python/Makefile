# `make test driver PYTHON=python3.10` tries another interpreter, in environments of its own.
PYTHON ?= python3
ENVS := $(abspath ../../.tools/python)/$(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')

RUNTIME := cryptography==51.0.1 pytest==9.2.0
PACKAGES_test := $(RUNTIME)
PACKAGES_lint := $(RUNTIME) mypy==2.5.0 ruff==0.17.8
PACKAGES_package := build==1.6.1 hatchling==1.33.0

.PHONY: test driver lint package

test: $(ENVS)/test/installed
	$(ENVS)/test/bin/python -m pytest -q

driver: $(ENVS)/test/installed
	@mkdir -p build
	printf '#!/bin/sh\nPYTHONPATH="%s/src" exec "%s" "%s/driver.py"\n' '$(CURDIR)' '$(ENVS)/test/bin/python' '$(CURDIR)' > build/driver
	chmod +x build/driver

lint: $(ENVS)/lint/installed
	$(ENVS)/lint/bin/python -m ruff check
	$(ENVS)/lint/bin/python -m ruff format --check
	$(ENVS)/lint/bin/python -m mypy

package: dist/seatlease-0.1.0.tar.gz

dist/seatlease-0.1.0.tar.gz: $(ENVS)/package/installed pyproject.toml README.md $(wildcard src/seatlease/*.py)
	rm -rf dist
	$(ENVS)/package/bin/python -m build --no-isolation

# The stamp lists what is installed, so a new checkout of the same pins installs nothing.
$(ENVS)/%/installed: Makefile
	@if [ "$$(cat $@ 2>/dev/null)" != '$(PACKAGES_$*)' ]; then \
		echo 'Installing $(PACKAGES_$*)' && $(PYTHON) -m venv --clear $(@D) && \
		$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(PACKAGES_$*); \
	fi
	@echo '$(PACKAGES_$*)' > $@
