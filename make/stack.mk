# SAM pins an old boto3 and pydantic, and the emulator runs functions on its own interpreter,
# so each gets an environment of its own.
PYTHON313 := .tools/python3.13/bin/python3.13
SAM := PATH="$(CURDIR)/$(dir $(PYTHON313)):$$PATH" .tools/sam/bin/sam

.PHONY: sam-check test-stack bench-cold-start pin-layer

sam-check: .venv/dev .tools/sam/installed
	$(SAM) validate --lint
	$(SAM) build

test-stack: sam-check browser .tools/postgres/installed .tools/ministack/installed .tools/awslambdaric/installed
	$(BIN)/pytest -q -m stack tests/stack

bench-cold-start: sam-check .tools/awslambdaric/installed
	$(BIN)/python -m bench.cold_start

pin-layer: .venv/dev
	$(BIN)/uv pip compile -q pyproject.toml --python-version 3.13 --python-platform linux --no-header --no-annotate \
		-o layers/core/requirements.txt

# Asking the interpreter for its own path gets past a pyenv shim, which SAM cannot use.
$(PYTHON313):
	real=$$(PYENV_VERSION=$$(pyenv latest 3.13 2>/dev/null) python3.13 -c 'import sys; print(sys.executable)' 2>/dev/null); \
	if [ -n "$$real" ]; then mkdir -p $(@D) && ln -sf "$$real" $@; \
	elif command -v micromamba >/dev/null; then micromamba create -q -y -p "$(CURDIR)/.tools/python3.13" -c conda-forge python=3.13; \
	else echo "Python 3.13 is needed: put python3.13 on PATH, or install micromamba." >&2; exit 1; fi

.tools/sam/installed: PACKAGES := aws-sam-cli
.tools/ministack/installed: PACKAGES := ministack aws-sam-translator
.tools/awslambdaric/installed: PACKAGES := awslambdaric
.tools/sam/installed .tools/ministack/installed .tools/awslambdaric/installed: | $(PYTHON313) .venv/dev
	$(BIN)/uv venv -q --clear -p $(PYTHON313) $(@D)
	$(BIN)/uv pip install -q --compile-bytecode -p $(@D) $(PACKAGES)
	touch $@
