# The C example, built as its readers would build it: from abi/ alone.

C_EXAMPLE := $(BUILD)/examples/best_rows

$(C_EXAMPLE): host/examples/best_rows.c $(wildcard abi/*.h)
	$(call step,CC) $(LINK) -std=c11 $(WARNINGS) -Iabi $< -ldl -o $@

suite: $(C_EXAMPLE)
