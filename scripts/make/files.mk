# The file code, the command that is built on it, and `make run`.

## DATA=FILE      What `make run` stages and ranks (default: a small made-up ranking file)

FILES_ARCHIVE := $(BUILD)/obj/libfiles.a
FILES_SOURCES := $(wildcard host/files/*.c host/files/*/*.c kernels/names/*.c) $(addprefix kernels/call/,processors.c error.c pool.c text.c watch.c)
COMMAND := $(BUILD)/bin/rowbin
SAMPLE := $(BUILD)/examples/ranking_sample.txt
DATA ?= $(SAMPLE)

$(FILES_ARCHIVE): $(call objects,$(FILES_SOURCES))
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

$(COMMAND): $(call objects,$(wildcard host/cli/*.c)) $(FILES_ARCHIVE) $(LOADER)
	$(call step,LINK) $(LINK) $(filter %.o %.a,$^) $(LOADER_LIBS) -lm -o $@

$(SAMPLE:.txt=): $(call objects,host/examples/ranking_sample.c)
	$(call step,LINK) $(LINK) $^ -o $@

$(SAMPLE): $(SAMPLE:.txt=)
	$(call step,GEN) $< > $@

all: $(COMMAND)
suite test-python test-python-cuda: $(SAMPLE) $(COMMAND)
$(SUITE) $(BUILD)/python/rowbin/_core.abi3.so: $(FILES_ARCHIVE)

SCORES := $(BUILD)/examples/scores.txt

# A user's labels may be no grades, as prices are not. `rank` then says so, and they order the rows.
.PHONY: run
run: all $(SAMPLE) ## Stage a ranking file, train on it, and print NDCG and each query's best row
	$(COMMAND) stage '$(DATA)'
	@rowbin() { echo "$(COMMAND) $$*" && $(COMMAND) "$$@"; }; \
	if rowbin rank '$(DATA)' --scores-out $(SCORES); then \
		rowbin top '$(DATA)' --quiet --scores $(SCORES); \
	else \
		[ $$? = 1 ] && [ '$(DATA)' != $(SAMPLE) ] && rowbin top '$(DATA)' --quiet; \
	fi

# glibc then fills fresh memory with the digit 1, which shows up a scan that runs past its text.
.PHONY: test-readers
test: test-readers
test-readers: suite ## The file readers' tests, on a heap full of digits
	ROWBIN_BACKEND=cpu MALLOC_PERTURB_=206 $(SUITE) --filter '@(files_*|command)/*'
