# The two plugins and the loader.

LOADER := $(BUILD)/lib/librowbin.so
CPU_PLUGIN := $(BUILD)/lib/librowbin_cpu.so
CUDA_PLUGIN := $(BUILD)/lib/librowbin_cuda.so
PLUGINS := $(CPU_PLUGIN) $(if $(filter 1,$(CUDA)),$(CUDA_PLUGIN))
SONAME := librowbin.so.1
LOADER_SOURCES := $(wildcard host/loader/*.c) kernels/call/error.c kernels/call/sized.c

# In kernels/, a file's name says which build it belongs to.
CPU_SOURCES := $(wildcard kernels/*/cpu*.c)
CORE_SOURCES := $(filter-out $(CPU_SOURCES),$(wildcard plugin/*.c plugin/*/*.c kernels/*/*.c))
CORE_OBJECTS := $(call objects,$(CORE_SOURCES))
CPU_OBJECTS := $(call objects,$(CPU_SOURCES))
CUDA_OBJECTS := $(call objects,$(wildcard kernels/*/cuda*.cu))

# nodelete: exports and their deleters may outlive the host's handle.
LINK_PLUGIN = $(LINK) -shared -Wl,-soname,$(@F),--version-script=plugin/exports.map,-z,nodelete \
	$(if $(SANITIZE),,-Wl,--no-undefined)
CUDA_LIBS := -L$(TOOLKIT)/lib64 -L$(TOOLKIT)/lib -lcudart_static -l:libstdc++.a -static-libgcc \
	-Wl,--exclude-libs,ALL,--gc-sections -ldl -lrt

# For a program in $(BUILD)/bin or a folder beside it.
LOADER_LIBS := -L$(BUILD)/lib -lrowbin -Wl,-rpath,'$$ORIGIN/../lib'

.PHONY: libraries
libraries: $(LOADER) $(PLUGINS)
ifeq ($(NVCC_PATH)$(origin CUDA),file)
	@echo "nvcc was not found, so only the CPU build was made." >&2
endif

$(CPU_PLUGIN): $(CORE_OBJECTS) $(CPU_OBJECTS) plugin/exports.map
	$(call step,LINK) $(LINK_PLUGIN) $(filter %.o,$^) -lm -o $@

$(CUDA_PLUGIN): $(CORE_OBJECTS) $(CUDA_OBJECTS) plugin/exports.map
	$(call step,LINK) $(LINK_PLUGIN) $(filter %.o,$^) $(CUDA_LIBS) -lm -o $@

$(BUILD)/lib/$(SONAME): $(call objects,$(LOADER_SOURCES)) host/loader/exports.map
	$(call step,LINK) $(LINK) -shared -Wl,-soname,$(SONAME),--version-script=host/loader/exports.map \
		$(filter %.o,$^) -ldl -o $@

$(LOADER): $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@
