# The wheel to publish. It is compiled by conda-forge's GCC, whose C library is glibc 2.28 and whose
# libstdc++.a asks for nothing newer.

## WHEEL_ARCH=90  The GPUs of `make wheel` (default 75 80 86 90 100 120)
## CONDA=PROGRAM  What fetches its compiler: micromamba (the default), mamba or conda

WHEEL_ARCH ?= 75 80 86 90 100 120
CONDA ?= micromamba

DIST := $(BUILD)/dist
WHEEL_PLATFORM := manylinux_2_28_x86_64
TOOLCHAIN := $(abspath $(BUILD)/toolchain)
CROSS := $(TOOLCHAIN)/bin/x86_64-conda-linux-gnu-

# GCC's own specs: conda-forge's would make each library search the toolchain's folder at run time.
$(TOOLCHAIN)/plain.specs:
	@command -v $(CONDA) >/dev/null || { echo 'The wheel needs micromamba, or CONDA=mamba or CONDA=conda.' >&2; exit 1; }
	rm -rf $(TOOLCHAIN)
	$(CONDA) create -q -y -p $(TOOLCHAIN) --override-channels -c conda-forge gxx_impl_linux-64=12 sysroot_linux-64=2.28
	$(CROSS)gcc -dumpspecs > $@

# Debian's Python keeps one of its headers under /usr/include.
WHEEL_SETTINGS = CC=$(CROSS)gcc CFLAGS='-O3 -idirafter /usr/include' \
	LDFLAGS=-specs=$(TOOLCHAIN)/plain.specs NVCCFLAGS='-ccbin $(CROSS)g++' WERROR= \
	CUDA=$(CUDA) CUDA_ARCH='$(WHEEL_ARCH)' MAKEFLAGS='$(filter -j%,$(MAKEFLAGS))'

.PHONY: wheel test-wheel
wheel: $(TOOLCHAIN)/plain.specs $(VENV)/has-wheel ## Make an sdist, and of it a manylinux wheel, in build/dist
ifeq ($(NVCC_PATH)$(origin CUDA),file)
	$(error nvcc was not found. CUDA=0 makes a wheel for the CPU alone)
endif
	rm -rf $(DIST)
	$(WHEEL_SETTINGS) $(VENV)/bin/python -m build --no-isolation --outdir $(DIST) \
		--config-setting=--build-option=--plat-name=$(WHEEL_PLATFORM)

test-wheel: wheel ## Audit that wheel, install it in a clean environment, and train there
	WHEEL="$$(echo $(abspath $(DIST))/*.whl)" WHEEL_ARCH='$(if $(filter 1,$(CUDA)),$(WHEEL_ARCH))' \
		$(VENV)/bin/python -m pytest --noconftest tests/install/test_wheel.py
