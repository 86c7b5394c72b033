# The benchmark of the CUDA build against memset and copies.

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
