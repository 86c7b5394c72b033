# The Criterion suite. Other parts of the build add their own suites to `test`.

## ONLY=PATTERN   Run only these C tests, such as 'metadata/*'

SUITE := $(BUILD)/tests/suite
SUITE_OBJECTS := $(call objects,$(wildcard tests/c/*.c tests/c/support/*.c))
SUITE_ARGUMENTS = $(if $(ONLY),--filter '$(ONLY)')

# Criterion reports a pass after a leak or undefined behaviour unless the process dies of it.
FATAL_FINDINGS := ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1

.PHONY: test test-c test-sanitized test-cuda test-cuda-sanitized suite test-tools
test: test-c test-sanitized ## Get what the tests lack, then run all that need no GPU

test-tools:
	@scripts/install-packages criterion jansson libffi

$(SUITE_OBJECTS): | test-tools

$(SUITE): $(SUITE_OBJECTS) $(LOADER)
	$(call step,LINK) $(LINK) $(filter %.o %.a,$^) $(LOADER_LIBS) -lcriterion -ljansson -lm -ldl -o $@

# All that the suite runs or loads.
suite: $(SUITE) all

test-c: suite ## The C suite on the CPU build, and again without AVX2 and in small pieces
	ROWBIN_BACKEND=cpu $(FATAL_FINDINGS) $(SUITE) $(SUITE_ARGUMENTS)
	ROWBIN_BACKEND=cpu ROWBIN_SIMD=0 ROWBIN_NUM_THREADS=5 ROWBIN_SMALL_PIECES=1 \
		$(FATAL_FINDINGS) $(SUITE) $(SUITE_ARGUMENTS)

test-sanitized: ## The C suite, test-faults and test-rewrites under AddressSanitizer and UndefinedBehaviorSanitizer
	@$(MAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined,float-cast-overflow CFLAGS='-O1 -g' $(INSTRUMENTED) \
		test-c $(if $(ONLY),,test-faults test-rewrites)

test-cuda: suite ## The C suite on the CUDA build; fails without a GPU
	ROWBIN_BACKEND=cuda $(SUITE) $(SUITE_ARGUMENTS)

test-cuda-sanitized: suite ## The same at small sizes, under compute-sanitizer
	scripts/sanitize-cuda $(SUITE) memcheck
	scripts/sanitize-cuda $(SUITE) racecheck
