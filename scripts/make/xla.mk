# The handlers that JAX calls. They reach a plugin through the table that rowbin.jax gives them.

XLA_LIBRARY := $(BUILD)/lib/librowbin_xla.so
PACKAGE_LIBRARIES += $(XLA_LIBRARY)

$(XLA_LIBRARY): $(call objects,$(wildcard host/xla/*.c host/operations/*.c) kernels/call/error.c) host/xla/exports.map
	$(call step,LINK) $(LINK) -shared -Wl,--version-script=host/xla/exports.map $(filter %.o,$^) -o $@

all python: $(XLA_LIBRARY)
