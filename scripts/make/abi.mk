# The frozen ABI, and the stand-in plugin that the loader and rowbin-smoke are tested against.

STAND_IN := $(BUILD)/tests/stand_in.so

$(STAND_IN): $(call objects,tests/c/stand_in/plugin.c)
	$(call step,LINK) $(LINK) -shared $^ -ldl -o $@

suite: $(STAND_IN)

.PHONY: test-abi
test: test-abi

test-abi: libraries ## The headers against their record; what the libraries export and need
	@scripts/install-packages g++
	CC='$(CC)' CXX='$(CXX)' tests/abi/check $(LOADER) $(PLUGINS)
