# Compilers, flags, and the rules that turn sources into objects.

## BUILD=DIR      Where the results go (default build)
## CUDA=0|1       Leave the CUDA build out, or insist on it (default: made if nvcc is found)
## CUDA_ARCH=90   Build for these GPUs alone (default: this machine's, else 75 80 90)
## WERROR=1       Treat warnings as errors
## V=1            Show whole commands

NVCC ?= nvcc
CFLAGS ?= -O3 -g

NVCC_PATH := $(shell command -v $(NVCC))
CUDA ?= $(if $(NVCC_PATH),1,0)
ifeq ($(CUDA)$(NVCC_PATH),1)
$(error CUDA=1, but $(NVCC) was not found)
endif

ifeq ($(CUDA),1)
# nvcc's own, as it may be a wrapper, and CUDA_HOME may name another.
TOOLKIT := $(abspath $(shell $(NVCC) --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.\$$ TOP=//p'))
ifndef CUDA_ARCH
PRESENT_GPUS := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
	awk '$$1 >= 7.5 { print $$1 * 10 }' | sort -nu)
KNOWN_GPUS := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code))
CUDA_ARCH := $(or $(filter $(KNOWN_GPUS),$(PRESENT_GPUS)),75 80 90)
endif
endif
CUDA_HEADERS := -isystem $(TOOLKIT)/include

WARNINGS := -Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
SLOT_LIST := $(BUILD)/generated/slot_list.h
PREPROCESS := -I. -Iabi -I$(dir $(SLOT_LIST)) -D_GNU_SOURCE $(CPPFLAGS)

# Neither compiler may fuse a multiply with an add: both builds must round alike. No call runs with
# floating-point traps on, and saying so lets a division under a condition become vector code.
COMPILE := $(CC) -std=c11 $(PREPROCESS) $(WARNINGS) -fPIC -fno-semantic-interposition -pthread \
	-ffp-contract=off -fno-trapping-math $(SANITIZER_FLAGS) $(CFLAGS)
COMPILE_CUDA := $(NVCC) -std=c++17 $(PREPROCESS) -O3 --fmad=false -Xfatbin -compress-all \
	-Xcompiler -fPIC,-Wall,-Wextra,-Wno-unused-parameter $(if $(WERROR),-Werror all-warnings) \
	$(foreach arch,$(CUDA_ARCH),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(lastword $(CUDA_ARCH)),code=compute_$(lastword $(CUDA_ARCH)) $(NVCCFLAGS)
LINK := $(CC) -pthread $(SANITIZER_FLAGS) $(CFLAGS) $(LDFLAGS)
AVX2_FLAGS := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-mavx2 -mbmi -mbmi2)

# For the builds with sanitizers or coverage, under which compilers warn of what is not so.
INSTRUMENTED := CUDA=0 WERROR=

# $(call step,VERB) starts a recipe's main line: it makes the folder and says what is being made.
step = @mkdir -p $(@D)$(if $(V), && set -x, && printf '  %-5s %s\n' '$1' '$@' >&2) &&

# The objects of a list of sources. A _tmpl.c file has two: see kernels/device/isa.h.
objects = $(patsubst %,$(BUILD)/obj/%.o,$1 $(addsuffix .avx2,$(filter %_tmpl.c,$1)))

# Each of these files changes only when its command does, so that new flags rebuild.
$(BUILD)/obj/%.command: FORCE
	@mkdir -p $(@D) && echo '$($*)' | cmp -s - $@ || echo '$($*)' > $@
.PRECIOUS: $(BUILD)/obj/%.command
.PHONY: FORCE

# X(NAME, rb_NAME) for each slot in order, so that no source lists them again. Two functions end in
# _slot, as the backend has their names.
$(SLOT_LIST): abi/rowbin.h
	$(call step,GEN) echo '#define ROWBIN_EACH_SLOT(X)' \
		$$(sed -n '/^typedef struct rowbin_api/,/^}/s/^    [a-z_]* (\*\([a-z_]*\))(.*/X(\1, rb_\1)/p' $< | \
		sed -E 's/rb_(copy|synchronize)\b/&_slot/') > $@

$(BUILD)/obj/%.c.o: %.c $(BUILD)/obj/COMPILE.command | $(SLOT_LIST)
	$(call step,CC) $(COMPILE) $(EXTRA_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.c.avx2.o: %.c $(BUILD)/obj/COMPILE.command
	$(call step,CC) $(COMPILE) -DRB_ISA_AVX2 $(AVX2_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/obj/COMPILE_CUDA.command
	$(call step,NVCC) $(COMPILE_CUDA) -MMD -MP -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
