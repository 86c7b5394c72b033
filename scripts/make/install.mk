# Installing, and a test of the installed tree.

## PREFIX=DIR     Where `make install` puts bin/, include/ and lib/ (default /usr/local)
## DESTDIR=DIR    A staging folder to put that tree in

PREFIX ?= /usr/local
RELEASE := $(shell sed -n 's/^.define ROWBIN_RELEASE "\(.*\)"/\1/p' abi/rowbin.h)

# The programs find the loader in ../lib, and it finds the plugins beside itself.
ROOT = $(DESTDIR)$(PREFIX)
PROGRAMS = $(BUILD)/bin/rowbin $(SMOKE)
HEADERS := $(wildcard abi/*.h)

define PKG_CONFIG_FILE
prefix=$(PREFIX)
includedir=$${prefix}/include
libdir=$${prefix}/lib

Name: rowbin
Description: Binned features, exact histograms and is-max for array runtimes
Version: $(RELEASE)
Cflags: -I$${includedir}
Libs: -L$${libdir} -lrowbin
endef

.PHONY: install uninstall test-install
install: export PKG_CONFIG_TEXT = $(PKG_CONFIG_FILE)
install: all smoke ## Install the libraries, the headers, rowbin.pc and both programs
	@case '$(PREFIX)' in /*) ;; *) echo 'PREFIX must be an absolute path, not $(PREFIX)' >&2; exit 1 ;; esac
	install -d '$(ROOT)/bin' '$(ROOT)/include' '$(ROOT)/lib/pkgconfig'
	install $(PROGRAMS) '$(ROOT)/bin'
	install -m 644 $(HEADERS) '$(ROOT)/include'
	install $(BUILD)/lib/$(SONAME) $(PLUGINS) '$(ROOT)/lib'
	ln -sf $(SONAME) '$(ROOT)/lib/$(notdir $(LOADER))'
	echo "$$PKG_CONFIG_TEXT" | install -m 644 /dev/stdin '$(ROOT)/lib/pkgconfig/rowbin.pc'

uninstall: ## Remove what `make install` put there
	cd '$(ROOT)' && rm -f $(addprefix bin/,$(notdir $(PROGRAMS))) $(addprefix include/,$(notdir $(HEADERS))) \
		$(addprefix lib/,$(SONAME) $(notdir $(LOADER) $(CPU_PLUGIN) $(CUDA_PLUGIN)) pkgconfig/rowbin.pc)

test: test-install

test-install: all smoke ## Install into a scratch folder, and build and run hosts against it
	@scripts/install-packages pkg-config
	CC='$(CC)' MAKE='$(MAKE)' tests/install/check
