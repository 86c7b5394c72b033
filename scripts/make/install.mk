# Installing, and a test of the installed tree.

## PREFIX=DIR     Where `make install` puts bin/, include/ and lib/ (default /usr/local)
## DESTDIR=DIR    A staging folder to put that tree in

PREFIX ?= /usr/local
RELEASE := $(shell sed -n 's/^.define ROWBIN_RELEASE "\(.*\)"/\1/p' abi/rowbin.h)

# The programs find the loader in ../lib, and it finds the plugins beside itself.
ROOT = $(DESTDIR)$(PREFIX)
PROGRAMS = $(BUILD)/bin/rowbin $(SMOKE)
HEADERS := $(wildcard abi/*.h)

PKG_CONFIG_FILE := $(BUILD)/generated/rowbin.pc
CMAKE_FILES := $(addprefix $(BUILD)/generated/rowbin-config,.cmake -version.cmake)

$(PKG_CONFIG_FILE) $(CMAKE_FILES): $(BUILD)/generated/%: host/loader/package/% abi/rowbin.h
	$(call step,GEN) sed 's/@RELEASE@/$(RELEASE)/; s/@SONAME@/$(SONAME)/' $< > $@

.PHONY: install uninstall test-install
install: all smoke $(PKG_CONFIG_FILE) $(CMAKE_FILES) ## Install the libraries, the headers, both programs, and files for pkg-config and CMake
	@case '$(PREFIX)' in /*) ;; *) echo 'PREFIX must be an absolute path, not $(PREFIX)' >&2; exit 1 ;; esac
	install -d '$(ROOT)/bin' '$(ROOT)/include' '$(ROOT)/lib/pkgconfig' '$(ROOT)/lib/cmake/rowbin'
	install $(PROGRAMS) '$(ROOT)/bin'
	install -m 644 $(HEADERS) '$(ROOT)/include'
	install $(BUILD)/lib/$(SONAME) $(PLUGINS) '$(ROOT)/lib'
	ln -sf $(SONAME) '$(ROOT)/lib/$(notdir $(LOADER))'
	install -m 644 $(PKG_CONFIG_FILE) '$(ROOT)/lib/pkgconfig'
	install -m 644 $(CMAKE_FILES) '$(ROOT)/lib/cmake/rowbin'

uninstall: ## Remove what `make install` put there
	cd '$(ROOT)' && rm -f $(addprefix bin/,$(notdir $(PROGRAMS))) $(addprefix include/,$(notdir $(HEADERS))) \
		$(addprefix lib/,$(SONAME) $(notdir $(LOADER) $(CPU_PLUGIN) $(CUDA_PLUGIN)) pkgconfig/rowbin.pc)
	rm -rf '$(ROOT)/lib/cmake/rowbin'

test: test-install

test-install: all smoke ## Install into a scratch folder, move the tree, and build and run hosts against it
	@scripts/install-packages cmake pkg-config
	CC='$(CC)' MAKE='$(MAKE)' tests/install/check
