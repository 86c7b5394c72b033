# The first release's tests, taken from git's history and run against today's build.

FIRST_RELEASE := 0b58215
OLD_TREE := $(BUILD)/release/tree
OLD_SUITE := $(BUILD)/tests/release_suite

# Its command test expects the header's release number, and its tests look for ../shared.
$(OLD_TREE)/Makefile: abi/rowbin.h
	rm -rf $(BUILD)/release && mkdir -p $(OLD_TREE)
	git archive $(FIRST_RELEASE) | tar -x -m -C $(OLD_TREE)
	sed -i '/define ROWBIN_RELEASE /s/".*"/"$(RELEASE)"/' $(OLD_TREE)/abi/rowbin.h
	ln -s $(abspath ../shared) $(BUILD)/release/shared

# Its own Makefile compiles the tests. They run the command of the build folder that they lie in.
OLD_OBJECTS := $(patsubst %,build/obj/tests/c/%.c.o,test_command support/files support/fixture support/tally) \
	build/obj/libfiles.a

$(OLD_SUITE): $(OLD_TREE)/Makefile $(LOADER)
	$(MAKE) -s -C $(OLD_TREE) BUILD=build CUDA=0 CFLAGS=-O0 WERROR= $(OLD_OBJECTS)
	$(call step,LINK) $(LINK) $(addprefix $(OLD_TREE)/,$(OLD_OBJECTS)) $(LOADER_LIBS) -lcriterion -lm -o $@

.PHONY: test-release test-release-command test-release-python
test-release: ## The first release's command, Python, torch and JAX tests, against this build
ifeq ($(shell git cat-file -t $(FIRST_RELEASE) 2>/dev/null),commit)
test-release: test-release-command test-release-python
else
	@echo "skipped the first release's tests: they need a clone that has commit $(FIRST_RELEASE)"
	@echo '0 passed, 0 failed, 2 skipped'
endif

test-release-command: $(OLD_SUITE) all $(SAMPLE)
	ROWBIN_BACKEND=cpu $(OLD_SUITE)

test-release-python: $(OLD_TREE)/Makefile python $(SAMPLE) $(VENV)/has-test $(VENV)/has-runtimes
	cd $(OLD_TREE) && PYTHONPATH=$(abspath $(BUILD)/python):$(CURDIR)/tests/release \
		$(abspath $(VENV))/bin/python -m pytest -p outdated tests/python tests/runtimes
