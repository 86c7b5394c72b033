# Every operation (tests/workload/) under faults, under races, and on a GPU's streams and graphs.

WORKLOAD := $(call objects,$(wildcard tests/workload/*.c) tests/c/support/random.c)

$(SUITE): $(WORKLOAD)

# ---- Faults ----

FAULTS := $(BUILD)/tests/faults
FAULT_OBJECTS := $(call objects,$(wildcard tests/faults/*.c))
WRAPPED := $(sort $(shell grep -ho '__wrap_\w*' tests/faults/wrap_* | sed 's/__wrap_//'))

$(FAULTS)_cpu.o: $(CORE_OBJECTS) $(CPU_OBJECTS)
$(FAULTS)_cuda.o: $(CORE_OBJECTS) $(CUDA_OBJECTS)

$(FAULTS)_cpu.o $(FAULTS)_cuda.o: $(call objects,$(FILES_SOURCES)) $(wildcard tests/faults/wrap_*)
	$(call step,LINK) $(LD) -r $(addprefix --wrap=,$(WRAPPED)) $(filter %.o,$^) -o $@

$(FAULTS)_cpu: $(FAULTS)_cpu.o $(FAULT_OBJECTS) $(WORKLOAD)
	$(call step,LINK) $(LINK) $^ -lm -o $@

$(FAULTS)_cuda: $(FAULTS)_cuda.o $(FAULT_OBJECTS) $(call objects,tests/faults/wrap_cuda.cu) $(WORKLOAD)
	$(call step,LINK) $(LINK) $^ $(CUDA_LIBS) -lm -o $@

# Fails, naming it, if the program $1 has a way of getting a resource that has no wrapper.
check_wrapped = ! nm -u $1.o | grep -E ' U ([a-z][A-Za-z_]*([Aa]lloc($$|[A-Za-z])|align|dup|asprintf|[Cc]reate|Register)|mmap|_Zn[wa])'

# ---- Threads ----

THREADS := $(BUILD)/tests/threads

REWRITES := $(BUILD)/tests/rewrites

$(THREADS): $(call objects,tests/threads/main.c)
$(REWRITES): $(call objects,tests/threads/rewrites.c)
$(THREADS) $(REWRITES): $(WORKLOAD) $(LOADER)
	$(call step,LINK) $(LINK) $(filter %.o,$^) $(LOADER_LIBS) -lm -o $@

suite: $(FAULTS)_cpu $(THREADS) $(REWRITES)

.PHONY: test-faults test-rewrites test-threads test-races
test: test-races

# test-sanitized runs this too.
test-faults: $(FAULTS)_cpu ## Fail every allocation and thread start in turn
	@$(call check_wrapped,$<)
	$(FATAL_FINDINGS) $<

# And this, since only a sanitizer sees every access that is out of bounds.
test-rewrites: $(REWRITES) libraries ## Every operation while another thread rewrites its inputs
	ROWBIN_BACKEND=cpu $(FATAL_FINDINGS) $<

test-threads: $(THREADS) libraries
	ROWBIN_BACKEND=cpu TSAN_OPTIONS=halt_on_error=1 $<

test-races: ## Every operation from many threads, under ThreadSanitizer
	@$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g' $(INSTRUMENTED) test-threads

# ---- On a GPU ----

CUDA_SUITE := $(BUILD)/tests/cuda_suite
CUDA_SUITE_OBJECTS := $(call objects,$(wildcard tests/cuda/*.c))

$(CUDA_SUITE_OBJECTS): EXTRA_CFLAGS := $(CUDA_HEADERS)
$(CUDA_SUITE_OBJECTS): | test-tools
tidy/tests/cuda/%: TIDY_FLAGS += $(CUDA_HEADERS)

# Criterion finds its tests in sections that nothing refers to.
$(CUDA_SUITE): $(CUDA_SUITE_OBJECTS) $(WORKLOAD) $(call objects,tests/c/support/fixture.c tests/c/support/tally.c) $(LOADER)
	$(call step,LINK) $(LINK) $(filter %.o,$^) $(LOADER_LIBS) $(CUDA_LIBS) -Wl,--no-gc-sections \
		-lcriterion -lm -o $@

ifeq ($(CUDA),1)
suite: $(CUDA_SUITE) $(FAULTS)_cuda
else
UNTIDIED += tests/cuda/%
endif

.PHONY: test-cuda-promises test-cuda-smaller test-huge
test-cuda: $(if $(ONLY),,test-cuda-promises test-cuda-smaller)

# With the shared memory of sm_75, and then of sm_86, sm_89 and sm_120.
test-cuda-smaller: suite
	for bytes in 65536 101376; do \
		ROWBIN_BACKEND=cuda ROWBIN_SHARED_BYTES=$$bytes $(SUITE) \
			--filter '@(histogram|best_splits|grow|grow_by_steps|partition|predict)/*' || exit; \
	done

test-cuda-promises: suite
	ROWBIN_BACKEND=cuda $(CUDA_SUITE)
	ROWBIN_BACKEND=cuda ROWBIN_TEST_ALLOCATOR=1 $(CUDA_SUITE)
	ROWBIN_BACKEND=cuda $(THREADS)
	ROWBIN_BACKEND=cuda compute-sanitizer --report-api-errors no --error-exitcode 1 $(REWRITES)
	@$(call check_wrapped,$(FAULTS)_cuda)
	$(FAULTS)_cuda

test-huge: suite ## Past 2^32 elements, in 10 GB; on a GPU also with all of its memory taken
	ROWBIN_TEST_HUGE=1 $(SUITE) -j1 --filter '@(huge|bins_large)/*'
