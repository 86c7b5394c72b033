# The Python package, laid out in $(BUILD)/python as it is in a wheel, and its tests.

## PYTHON=PROGRAM The Python 3.11 or later to build with (default python3)
## VENV=DIR       The virtual environment of the tests and linters (default build/venv)

PYTHON ?= python3
VENV ?= $(BUILD)/venv

PACKAGE := $(BUILD)/python/rowbin
EXTENSION := $(PACKAGE)/_core.abi3.so
EXTENSION_OBJECTS := $(call objects,$(wildcard host/python/extension/*.c))
OPERATION_OBJECTS := $(call objects,$(wildcard host/operations/*.c))
PACKAGE_SOURCES := $(wildcard $(addprefix host/python/rowbin/,*.py *.pyi py.typed))
PACKAGE_LINKS := $(PACKAGE_SOURCES:host/python/rowbin/%=$(PACKAGE)/%)
PACKAGE_LIBRARIES += $(BUILD)/lib/$(SONAME) $(PLUGINS)

# Asked only when it is used, so that the rest of the build needs no Python.
PYTHON_HEADERS = -isystem $(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')
$(EXTENSION_OBJECTS): EXTRA_CFLAGS = $(PYTHON_HEADERS)
tidy/host/python/%: TIDY_FLAGS += $(PYTHON_HEADERS)

.PHONY: python wheel-contents test-python test-runtimes test-python-cuda lint-python format-python
python: all $(EXTENSION) $(PACKAGE_LINKS) ## Build the Python package in place, for PYTHONPATH=build/python
	@ln -sfn ../../lib $(PACKAGE)/lib && ln -sfn ../../bin $(PACKAGE)/bin

$(EXTENSION): $(EXTENSION_OBJECTS) $(OPERATION_OBJECTS) $(LOADER) host/python/extension/exports.map
	$(call step,LINK) $(LINK) -shared -Wl,--version-script=host/python/extension/exports.map \
		$(filter %.o,$^) $(filter %.a,$^) -L$(BUILD)/lib -lrowbin -Wl,-rpath,'$$ORIGIN/lib' -lm -o $@

$(PACKAGE_LINKS): $(PACKAGE)/%:
	@mkdir -p $(@D) && ln -sfr host/python/rowbin/$* $@

# For setup.py: copies what is compiled into the package folder INTO.
wheel-contents: python
	rm -rf '$(INTO)/lib'
	install -Ds -t '$(INTO)' $(EXTENSION)
	install -Ds -t '$(INTO)/lib' $(PACKAGE_LIBRARIES)
	install -Ds -t '$(INTO)/bin' $(BUILD)/bin/rowbin

# Each stamp says that one of pyproject.toml's extras is installed. The lock makes jobs take turns.
$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(VENV)/bin/python
	$(call step,PIP) $(VENV)/bin/python scripts/list-requirements $* > $@.txt
	@flock $(VENV) $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -r $@.txt
	@mv $@.txt $@

# One at a time, so that no job is spent waiting for the lock.
.PHONY: requirements
requirements: ## Install the Python packages of all tests and linters
	@for extra in runtimes test lint wheel; do $(MAKE) $(VENV)/has-$$extra || exit; done

RUN_PYTHON := PYTHONPATH=$(abspath $(BUILD)/python) $(VENV)/bin/python

test: test-python

test-python: python $(VENV)/has-test ## The Python tests that need neither torch nor JAX
	$(RUN_PYTHON) -m pytest tests/python

test-runtimes: python $(VENV)/has-test $(VENV)/has-runtimes ## The tests with torch and JAX (a large download)
	$(RUN_PYTHON) -m pytest tests/runtimes

test-python-cuda: python ## Both with PYTHON's own packages, CuPy included; fails without a GPU
	PYTHONPATH=$(abspath $(BUILD)/python) $(PYTHON) -m pytest --require-gpu tests/python tests/runtimes

PYTHON_FILES = $(shell find setup.py host scripts tests -name '*.py' -o -name '*.pyi') scripts/list-requirements

lint: lint-python

lint-python: $(VENV)/has-lint
	@$(VENV)/bin/ruff format --check --quiet $(PYTHON_FILES)
	@$(VENV)/bin/ruff check --quiet $(PYTHON_FILES)
	@$(VENV)/bin/mypy --cache-dir $(BUILD)/mypy $(filter-out tests/% scripts/%,$(PYTHON_FILES))

format-python: $(VENV)/has-lint ## Rewrite the Python sources in the house format
	@$(VENV)/bin/ruff check --quiet --fix-only --select I $(PYTHON_FILES)
	@$(VENV)/bin/ruff format --quiet $(PYTHON_FILES)
