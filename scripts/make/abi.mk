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

# pyarrow ships DLPack's header beside Arrow's.
ARROW_HEADERS = -isystem $(shell $(VENV)/bin/python -c 'import pyarrow; print(pyarrow.get_include())')

.PHONY: test-dlpack
test: test-dlpack

test-dlpack: $(VENV)/has-test ## Our array structs against the real DLPack and Arrow headers
	$(CC) -std=c11 $(WARNINGS) -Iabi $(ARROW_HEADERS) -fsyntax-only tests/abi/arrow.c
	@mkdir -p $(BUILD)/tests
	$(CC) -std=c11 $(WARNINGS) -Iabi $(ARROW_HEADERS) tests/abi/dlpack.c -o $(BUILD)/tests/dlpack
	$(BUILD)/tests/dlpack

tidy/tests/abi/arrow.c tidy/tests/abi/dlpack.c: TIDY_FLAGS += $(ARROW_HEADERS)
tidy/tests/abi/arrow.c tidy/tests/abi/dlpack.c: $(VENV)/has-test
