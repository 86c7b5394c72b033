# libFuzzer targets. Each keeps what it has learned, and any finding, in $(BUILD)/fuzz/corpus/.

## SECONDS=600    How long `make fuzz` runs each target (default: a short seeded run)

FUZZED := columns libsvm table state tree
FUZZERS := $(addprefix $(BUILD)/tests/fuzz_,$(FUZZED))
FUZZ_RUNS := $(addprefix run-fuzz-,$(FUZZED))

$(BUILD)/tests/fuzz_libsvm $(BUILD)/tests/fuzz_table: tests/fuzz/file.c $(FILES_ARCHIVE)
$(BUILD)/tests/fuzz_columns: tests/fuzz/columns.c
$(BUILD)/tests/fuzz_state: tests/fuzz/state.c
$(BUILD)/tests/fuzz_tree: tests/fuzz/tree.c
tidy/tests/fuzz/file.c: TIDY_FLAGS += -DFORMAT='"table"'

$(FUZZERS): $(BUILD)/tests/fuzz_%: $(call objects,tests/fuzz/fuzz.c) $(CORE_OBJECTS) $(CPU_OBJECTS)
	$(call step,LINK) $(COMPILE) -fsanitize=fuzzer -DFORMAT='"$*"' $(filter %.c %.o,$^) $(filter %.a,$^) -lm -o $@

.PHONY: fuzz $(FUZZ_RUNS)
$(FUZZ_RUNS): run-fuzz-%: $(BUILD)/tests/fuzz_%
	@$(if $(SECONDS),,rm -rf $(BUILD)/corpus/$*.short &&) mkdir -p $(CORPUS)
	$< $(if $(SECONDS),-max_total_time=$(SECONDS),-seed=1 -runs=10000) -max_len=1024 -timeout=30 \
		-verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(BUILD)/corpus/$*- $(CORPUS) \
		tests/fuzz/seeds/$* 2>$(CORPUS).log || { cat $(CORPUS).log; exit 1; }
	@sed -n 's/^stat::number_of_executed_units: \(.*\)/$*: \1 inputs, no finding/p' $(CORPUS).log

CORPUS = $(BUILD)/corpus/$*$(if $(SECONDS),,.short)

fuzz: ## Fuzz the file and Arrow readers, import, the from_state slots and the checks on trees
	@scripts/install-packages clang libfuzzer
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g' $(INSTRUMENTED) $(FUZZ_RUNS)
