# rowbin-smoke. It alone needs libffi, so a plain `make` leaves it out.

SMOKE := $(BUILD)/bin/rowbin-smoke
SMOKE_OBJECTS := $(call objects,$(wildcard host/smoke/*.c))

.PHONY: smoke smoke-tools
smoke: $(SMOKE) libraries ## Build rowbin-smoke

smoke-tools:
	@scripts/install-packages libffi

$(SMOKE_OBJECTS): | smoke-tools

$(SMOKE): $(SMOKE_OBJECTS) $(LOADER)
	$(call step,LINK) $(LINK) $(filter %.o,$^) $(LOADER_LIBS) -lffi -lm -ldl -o $@

suite: $(SMOKE)
