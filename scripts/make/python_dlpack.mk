# Comes after python.mk, whose environment it uses.

# pyarrow ships DLPack's header.
ARROW_HEADERS = -isystem $(shell $(VENV)/bin/python -c 'import pyarrow; print(pyarrow.get_include())')

.PHONY: test-dlpack
test: test-dlpack

test-dlpack: $(VENV)/has-test ## Our array structs against the real DLPack header
	@mkdir -p $(BUILD)/tests
	$(CC) -std=c11 $(WARNINGS) -Iabi $(ARROW_HEADERS) tests/abi/dlpack.c -o $(BUILD)/tests/dlpack
	$(BUILD)/tests/dlpack

tidy/tests/abi/dlpack.c: TIDY_FLAGS += $(ARROW_HEADERS)
tidy/tests/abi/dlpack.c: $(VENV)/has-test
