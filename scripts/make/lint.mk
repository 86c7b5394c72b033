# Format and static checks. Other parts of the build add their own to `lint`.

## FILES=LIST     Lint or format only these files

FILES ?= $(shell find abi host kernels plugin scripts tests -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
TIDIED := $(addprefix tidy/,$(filter-out $(UNTIDIED),$(filter %.c,$(FILES))))

.PHONY: lint lint-headers lint-format lint-warnings lint-tools format $(TIDIED)
lint: lint-format lint-headers $(TIDIED) lint-warnings ## Check format, static analysis, warnings and types

lint-tools:
	@scripts/install-packages clang-format clang-tidy

lint-format: lint-tools
	@clang-format --dry-run -Werror $(FILES)

$(TIDIED): tidy/%: lint-tools test-tools $(SLOT_LIST)
	@echo '  TIDY  $*'
	@clang-tidy --quiet $* -- -std=c11 $(PREPROCESS) $(WARNINGS) $(TIDY_FLAGS) -fno-caret-diagnostics \
		$(if $(filter %_tmpl.c,$*),-DRB_ISA_AVX2 $(AVX2_FLAGS))

# Any two shared headers can be included together, so no name means two things.
lint-headers: $(SLOT_LIST)
	@printf '#include "%s"\n' $(filter-out $(wildcard kernels/*/cpu*.h),$(wildcard kernels/*/*.h plugin/*.h plugin/*/*.h)) | \
		$(COMPILE) -Werror -fsyntax-only -x c -

ifdef WERROR
lint-warnings: suite python
else
lint-warnings:
	@$(MAKE) BUILD=$(BUILD)/strict WERROR=1 CUDA_ARCH=$(lastword $(CUDA_ARCH)) lint-warnings
endif

format: lint-tools ## Rewrite the sources in the house format
	@clang-format -i $(FILES)
