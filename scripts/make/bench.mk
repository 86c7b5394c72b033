# The benchmarks.

## BENCH=OPTIONS  For `make bench`, such as '--only is-max --without JAX'; try --help
## RUNS=FILES  For `make bench-docs`: the JSON of runs, whose groups replace the published ones

.PHONY: bench bench-docs lint-bench
bench: python $(VENV)/has-bench ## Time rowbin beside the memory ceilings and the installed peers
	PYTHONPATH=$(abspath $(BUILD)/python):scripts $(VENV)/bin/python -m bench --out $(BUILD)/bench.json $(BENCH)

bench-docs: $(VENV)/has-bench ## Redraw the manual's chart and tables from the JSON in docs/performance/
	PYTHONPATH=scripts $(VENV)/bin/python -m bench.publish $(RUNS)

lint: lint-bench

lint-bench: $(VENV)/has-lint
	$(VENV)/bin/mypy --cache-dir $(BUILD)/mypy scripts/bench

# ---- The CUDA build against memset and copies ----

CEILINGS := $(BUILD)/bench/ceilings

$(CEILINGS): scripts/bench/ceilings.c $(wildcard abi/*.h) $(LOADER)
	$(call step,CC) $(LINK) -std=c11 $(WARNINGS) -Iabi $(CUDA_HEADERS) $< $(LOADER_LIBS) $(CUDA_LIBS) -o $@

tidy/scripts/bench/ceilings.c: TIDY_FLAGS += $(CUDA_HEADERS)

.PHONY: bench-ceilings
bench-ceilings: ## Time fill, is-max and an upload against memset and copies; needs a GPU
ifeq ($(CUDA),1)
	@$(CEILINGS)

bench-ceilings: $(CEILINGS) $(CUDA_PLUGIN)
suite: $(CEILINGS)
else
	$(error bench-ceilings needs the CUDA build)

UNTIDIED += scripts/bench/ceilings.c
endif
