// Text in, datasets out, for the tests of the file code. Options are typed as "name=value
// name=value".
#pragma once

#include "host/files/save.h"
#include "host/files/stage.h"
#include "tests/c/support/fixture.h"

extern const char *notes; // of the last read, a line each

// A path in a folder that goes when the test ends.
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *text);

rowbin_status try_reading(rb_span bytes, const char *options, rb_dataset **dataset);
rb_dataset *dataset_of(const char *text, const char *options);
rowbin_status try_text(const char *text, const char *options);

// Stages `text` like `training`, which may be NULL.
rowbin_status try_staging(const char *text, const char *options, const char *training,
                          rb_dataset **dataset);

// The rows, with all that a dataset has for them: "label[*weight] [@query]: value ...; ...".
const char *rows_of(const rb_dataset *dataset);
const char *names_of(const rb_name_list *names); // as "a|b"

#define CHECK_TEXT(got, wanted) CHECK(!strcmp(got, wanted), "\n   got: %s\nwanted: %s", got, wanted)
#define CHECK_HAS(text, part) CHECK(strstr(text, part), "No \"%s\" in: %s", part, text)

// Runs the command with its standard error in `notes`, and checks its exit status.
const char *run_rowbin(int wanted_status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
