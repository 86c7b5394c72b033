// Fuzzes the reader that FORMAT names, and the staging of what it accepts.
//
// An input has up to six parts, with lines of %% between: options as NAME=VALUE lines, the file, a
// second file to read like it, and the query, weight and init files.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/files/stage.h"
#include "tests/fuzz/fuzz.h"

enum { OPTIONS, TRAIN, TEST, FIRST_SIDE_FILE, PARTS = FIRST_SIDE_FILE + 3 };

static void split(rb_span rest, rb_span parts[PARTS]) {
    for (int i = 0; i < PARTS; i++) {
        const char *mark = memmem(rest.begin, rb_span_length(rest), "%%\n", 3);
        parts[i] = (rb_span){rest.begin, mark ? mark : rest.end};
        rest.begin = mark ? mark + 3 : rest.end;
    }
}

// An option that is already set stays as it is.
static void set_option(rb_file_options *options, const char *name, const char *value) {
    const rb_option_spec *spec = rb_find_option(name);
    if (spec) {
        accepted(rb_set_option(options, spec, value, &error));
    }
}

// An input may not name a file, nor load any of iconv's modules that it likes.
static void set_options(rb_file_options *options, char *lines) {
    for (char *value; (value = strsep(&lines, "\n"));) {
        const char *name = strsep(&value, "=");
        bool is_safe = strcmp(name, "encoding") != 0
                           ? !strstr(name, "-file")
                           : value && rb_find_word(rb_span_of(value), "latin1|utf-16le") >= 0;
        if (value && is_safe) {
            set_option(options, name, value);
        }
    }
}

static void set_side_file(rb_file_options *options, int side, rb_span contents) {
    static const char *const names[] = {"query-file", "weight-file", "init-file"};
    static char paths[COUNT(names)][32];
    static int files[COUNT(names)];
    if (!files[side]) {
        files[side] = memfd_create(names[side], 0);
        snprintf(paths[side], sizeof paths[side], "/proc/self/fd/%d", files[side]);
    }
    int64_t bytes = rb_span_length(contents);
    if (bytes > 0) {
        ENSURE(ftruncate(files[side], bytes) == 0 &&
                   pwrite(files[side], contents.begin, bytes, 0) == bytes,
               "cannot write a side file");
        set_option(options, names[side], paths[side]);
    }
}

static void check_note(void *user, const char *message) { ENSURE(*message, "an empty note"); }

// What was read and fitted must also be staged, unless an option asks for too narrow a width.
static void stage(rb_staged *staged, rb_span text, const rb_file_options *options) {
    enum { MOST_FEATURES = 2000 }; // more are slow, and no different
    rb_read_request request = {"input", rb_read_memory, &text, options,
                               .listener.note = check_note};
    rb_dataset dataset = {0};
    if (accepted(rb_read_for(staged, &request, &dataset, &error)) &&
        dataset.features <= MOST_FEATURES &&
        (staged->binner || accepted(rb_stage_binner(staged, &dataset, options, &error)))) {
        rowbin_status status = rb_stage(staged, &dataset, options, &error);
        ENSURE(status == ROWBIN_OK || options->value_bits.value || options->row_ptr_bits.value,
               "%s", error.message);
    }
    rb_dataset_free(&dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rb_span parts[PARTS];
    split((rb_span){(const char *)data, (const char *)data + size}, parts);
    char *lines = strndup(parts[OPTIONS].begin, rb_span_length(parts[OPTIONS]));
    rb_file_options options = {0};
    set_option(&options, "threads", "1");
    set_options(&options, lines);
    set_option(&options, "format", FORMAT);
    rb_file_options with_side_files = options;
    for (int i = FIRST_SIDE_FILE; i < PARTS; i++) {
        set_side_file(&with_side_files, i - FIRST_SIDE_FILE, parts[i]);
    }

    const rowbin_context *context = fuzz_context(size % 2);
    rb_staged train = {.api = api, .context = context};
    stage(&train, parts[TRAIN], &with_side_files);
    rb_staged test = {.api = api, .context = context, .binner = train.binner};
    train.binner = NULL;
    if (test.binner) {
        stage(&test, parts[TEST], &options);
    }
    rb_staged_destroy(&train);
    rb_staged_destroy(&test);
    free(lines);
    return 0;
}
