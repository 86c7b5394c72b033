#include "tests/c/support/files.h"

#include <ftw.h>
#include <stdarg.h>

const char *notes = "";

static char *folder;

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    return remove(path);
}

static void remove_folder(void *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    folder = NULL;
}

const char *scratch_path(const char *name) {
    if (!folder) {
        folder = remember(mkdtemp((char *)formatted("%s/rowbin-XXXXXX", P_tmpdir)), remove_folder);
    }
    return formatted("%s/%s", folder, name);
}

const char *scratch_file(const char *name, const char *text) {
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0, "%s", path);
    return path;
}

static rb_file_options *options_of(const char *typed) {
    rb_file_options *options = test_memory(sizeof *options);
    for (char *rest = (char *)formatted("%s", typed), *word;
         (word = strsep(&rest, " ")) && *word;) {
        const rb_option_spec *spec = rb_find_option(strsep(&word, "="));
        CHECK(spec && word, "%s", typed);
        OK(rb_set_option(options, spec, word, &error));
    }
    return options;
}

static void keep_note(void *user, const char *message) {
    notes = formatted("%s%s\n", notes, message);
}
static void free_dataset(void *dataset) { rb_dataset_free(dataset); }
static void destroy_staged(void *staged) { rb_staged_destroy(staged); }

static rowbin_status read_for(const rb_staged *staged, rb_span bytes, const char *options,
                              rb_dataset **dataset) {
    rb_read_request request = {.name = "data",
                               .read = rb_read_memory,
                               .source = &bytes,
                               .options = options_of(options),
                               .listener.note = keep_note};
    notes = "";
    *dataset = remember(test_memory(sizeof **dataset), free_dataset);
    return rb_read_for(staged, &request, *dataset, &error);
}

rowbin_status try_reading(rb_span bytes, const char *options, rb_dataset **dataset) {
    return read_for(&(rb_staged){0}, bytes, options, dataset);
}

rowbin_status try_text(const char *text, const char *options) {
    rb_dataset *dataset;
    return try_reading(rb_span_of(text), options, &dataset);
}

rb_dataset *dataset_of(const char *text, const char *options) {
    rb_dataset *dataset;
    CHECK(try_reading(rb_span_of(text), options, &dataset) == ROWBIN_OK, "%s\nin: %.300s",
          error.message, text);
    return dataset;
}

rowbin_status try_staging(const char *text, const char *options, const char *training,
                          rb_dataset **dataset) {
    rb_staged *staged = test_memory(sizeof *staged);
    *staged = (rb_staged){.api = api, .context = context};
    remember(staged, destroy_staged);
    if (training) {
        OK(rb_stage_binner(staged, dataset_of(training, ""), options_of(""), &error));
    }
    RB_TRY(read_for(staged, rb_span_of(text), options, dataset));
    return rb_stage(staged, *dataset, options_of(options), &error);
}

static const char *values_of(const rb_dataset *dataset, int64_t row) {
    const char *text = "";
    const int64_t *row_ptr = dataset->row_ptr.items;
    int64_t end = row_ptr ? row_ptr[row + 1] : (row + 1) * dataset->features;
    for (int64_t i = row_ptr ? row_ptr[row] : row * dataset->features; i < end; i++) {
        text = formatted(
            "%s %s%.10g", text, row_ptr ? formatted("%d=", dataset->columns.items[i]) : "",
            dataset->values.items ? dataset->values.items[i] : dataset->narrow_values.items[i]);
    }
    return text;
}

const char *rows_of(const rb_dataset *dataset) {
    const char *text = "";
    for (int64_t row = 0, query = 0; row < dataset->rows; row++) {
        while (dataset->query_starts.count && dataset->query_starts.items[query + 1] <= row) {
            query++;
        }
        text =
            formatted("%s%s%s%s%s:%s", text, row ? "; " : "",
                      dataset->labels.count ? formatted("%g", dataset->labels.items[row]) : "",
                      dataset->weights.count ? formatted("*%g", dataset->weights.items[row]) : "",
                      dataset->query_starts.count ? formatted(" @%" PRId64, query) : "",
                      values_of(dataset, row));
    }
    return text;
}

const char *names_of(const rb_name_list *names) {
    const char *text = "";
    for (int64_t i = 0; i < rb_strings_of(names).count; i++) {
        rb_span name = rb_string_at(rb_strings_of(names), i);
        text = formatted("%s%s%.*s", text, i ? "|" : "", (int)rb_span_length(name), name.begin);
    }
    return text;
}

const char *run_rowbin(int wanted_status, const char *format, ...) {
    char words[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    int status, ignored;
    const char *output = run_command(
        formatted("cd '%s' && '%s' 2>notes %s", scratch_path(""), built("bin/rowbin"), words),
        &status);
    notes = run_command(formatted("cat '%s'", scratch_path("notes")), &ignored);
    CHECK(status == wanted_status, "rowbin %s gave %d: %s", words, status, notes);
    return output;
}
