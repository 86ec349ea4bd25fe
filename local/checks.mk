# Checks by tools that we did not write: the SAM CLI and Schemathesis. Included by the Makefile.

# uv installs the SAM CLI several times faster than pip does.
UV_VERSION := 0.13.15
UV         := .tools/uv-$(UV_VERSION)/bin/uv

# Each of these is a virtual environment under .tools/. Hypothesis is pinned because
# it decides which requests a seed stands for.
PACKAGES_sam          := aws-sam-cli==1.170.0 pytest==9.2.0
PACKAGES_schemathesis := schemathesis==4.32.5 hypothesis==6.178.0
PACKAGES_linters      := mypy==2.5.0 ruff==0.17.8
PYTHON_TOOLS          := install-sam install-schemathesis install-linters

.PHONY: test-sam test-api lint-checks $(PYTHON_TOOLS)

# Without cached bytecode, each run of sam would take several times as long.
test-sam test-api: export PYTHONDONTWRITEBYTECODE :=

test-sam: install-sam $(WITHMOTO) $(MOTO) ## Validate, build, package and deploy with the SAM CLI, against moto; FLAGS go to pytest
	$(WITHMOTO) $(MOTO) .tools/sam/bin/pytest -q local/sam $(FLAGS)

test-api: install-schemathesis build ## Run Schemathesis against serve; FLAGS go to it, as in FLAGS='--seed 2 -n 200'
	.tools/schemathesis/bin/python local/schemathesis/run.py bin/seatlease $(FLAGS)

MYPY := .tools/linters/bin/mypy --config-file local/pyproject.toml

lint-checks: $(PYTHON_TOOLS)
	.tools/linters/bin/ruff check local
	.tools/linters/bin/ruff format --check local/sam local/schemathesis
	$(MYPY) --python-executable .tools/sam/bin/python local/sam
	$(MYPY) --python-executable .tools/schemathesis/bin/python local/schemathesis

# These run each time, and take a moment when the pins are already installed.
$(PYTHON_TOOLS): install-%: $(UV)
	@test -x .tools/$*/bin/python || $(UV) venv --quiet --clear --no-python-downloads --python python3 .tools/$*
	$(UV) pip install --quiet --python .tools/$* $(PACKAGES_$*)

$(UV):
	python3 -m venv $(dir $(@D))
	$(@D)/pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)
