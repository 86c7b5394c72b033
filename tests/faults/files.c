#include "tests/faults/files.h"

#include <unistd.h>

#include "host/files/save.h"
#include "host/files/stage.h"

#define TEN_DIGITS "1234567890"
#define FIFTY_DIGITS TEN_DIGITS TEN_DIGITS TEN_DIGITS TEN_DIGITS TEN_DIGITS
#define LONG_NUMBER                                                                                \
    "0." FIFTY_DIGITS FIFTY_DIGITS FIFTY_DIGITS FIFTY_DIGITS FIFTY_DIGITS FIFTY_DIGITS

static const char *const FILES[][2] = {
    {"letor", "2:0.5 qid:a 1:1 3:2\n0:1 qid:a 3:0.1 2:" LONG_NUMBER "\n1:2 qid:b 0:nan\n"},
    {"plain", "1 1:1\n0 2:2\n"},
    {"plain.query", "1\n1\n"},
    {"plain.weight", "2\n3\n"},
    {"plain.init", "0.1\t0.2\n0.3\t0.4\n"},
    {"table",
     "kind,size,sex,note\ncat,1,male,\"a \"\"b\"\"\"\ndog," LONG_NUMBER ",female,c\ncat,NA,,d\n"},
    {"queries", "q,y,a\nhat,1,2\nHat,0,3\n,,\nbag,1,4\n"},
    {"saved", ""}};

static const rb_file_options DEFAULTS;

static char folder[] = "/tmp/rowbin-faults-XXXXXX";

// With `twice`, the second time like the first.
static rowbin_status stage(desk *desk, const char *path, rb_file_options options, bool twice) {
    options.threads = (rb_option){"2", 2};
    rb_read_request request = {.name = path, .options = &options};
    rb_staged staged = {.api = desk->api, .context = desk->world->context};
    rowbin_status status = ROWBIN_OK;
    for (int pass = 0; pass <= twice && status == ROWBIN_OK; pass++) {
        rb_staged_destroy(
            &(rb_staged){.api = desk->api, .bins = staged.bins, .metadata = staged.metadata});
        staged.bins = NULL;
        staged.metadata = NULL;
        rb_dataset dataset = {0};
        status = rb_read_for(&staged, &request, &dataset, &desk->error);
        status = status ? status : rb_stage(&staged, &dataset, &options, &desk->error);
        rb_dataset_free(&dataset);
    }
    if (status == ROWBIN_OK) {
        desk->made =
            (products){.binner = staged.binner, .bins = staged.bins, .metadata = staged.metadata};
    } else {
        rb_staged_destroy(&staged);
    }
    return status;
}

static rowbin_status stage_letor(desk *desk) { return stage(desk, "letor", DEFAULTS, true); }
static rowbin_status stage_with_side_files(desk *desk) {
    return stage(desk, "plain", DEFAULTS, false);
}
static rowbin_status stage_table(desk *desk) { return stage(desk, "table", DEFAULTS, true); }

static rowbin_status stage_queries(desk *desk) {
    rb_file_options options = {.query.text = "q", .spelling = {"exact", RB_SPELLING_EXACT}};
    return stage(desk, "queries", options, false);
}

static rowbin_status save(desk *desk) {
    const rowbin_state *state = desk->world->bins_states[1];
    rb_arrays arrays = {desk->api, desk->world->context, state->arrays, state->count, NULL};
    return rb_save(arrays, "saved", &(rb_digests){0}, &desk->error);
}

const step *begin_file_steps(void) {
    ENSURE(mkdtemp(folder) && chdir(folder) == 0, "cannot make %s", folder);
    for (size_t i = 0; i < RB_COUNT(FILES); i++) {
        FILE *file = fopen(FILES[i][0], "w");
        ENSURE(file && fputs(FILES[i][1], file) >= 0 && fclose(file) == 0, "cannot write %s",
               FILES[i][0]);
    }
    static const step steps[] = {
        STEP(stage_letor, INGEST, 0), STEP(stage_with_side_files, INGEST, 0),
        STEP(stage_table, INGEST, 0), STEP(stage_queries, INGEST, 0),
        STEP(save, OTHER, 0),         {.run = NULL}};
    return steps;
}

void end_file_steps(void) {
    for (size_t i = 0; i < RB_COUNT(FILES); i++) {
        unlink(FILES[i][0]);
    }
    ENSURE(rmdir(folder) == 0, "something was left in %s", folder);
}
