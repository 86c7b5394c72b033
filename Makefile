# `make help` lists the targets. Each file in scripts/make/ holds one part of the build.

BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# All cores, unless -j says otherwise or the order of the goals matters, as in `make clean all`.
ORDERED := $(and $(word 2,$(MAKECMDGOALS)),$(filter clean format% bench%,$(MAKECMDGOALS)))
ifeq ($(MAKELEVEL)$(ORDERED)$(filter -j%,$(shell echo "$$MAKEFLAGS")),0)
MAKEFLAGS += -j$(shell nproc) $(if $(filter test lint,$(MAKECMDGOALS)),--output-sync=target)
endif

# A part may use the variables of those before it.
PARTS := compile libraries test files xla smoke examples install python abi workload fuzz coverage \
	wheel release bench lint
include $(PARTS:%=scripts/make/%.mk)

.PHONY: all clean help
all: libraries ## Build the libraries and the command

clean: ## Remove what was built
	rm -rf $(BUILD)

help: ## List the targets and settings
	@echo "Targets:"
	@sed -n 's/^\([a-z-]*\):.* ## /  \1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 24
	@echo "Settings:"
	@sed -n 's/^## \([A-Z_]*=[^ ]*\) */  \1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 24
