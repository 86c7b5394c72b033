#include "host/cli/output.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "host/files/replace.h"

// ---- Signals ------------------------------------------------------------------------------------

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static sighandler_t handlers_before[RB_COUNT(SIGNALS)];
static atomic_int caught;

static void catch_signal(int number) { caught = number; }
static int32_t has_caught(void *unused) { return caught; }

static rb_watch hold_signals(rowbin_error *error) {
    for (size_t i = 0; i < RB_COUNT(SIGNALS); i++) {
        handlers_before[i] = signal(SIGNALS[i], catch_signal);
        if (handlers_before[i] == SIG_IGN) { // as under nohup
            signal(SIGNALS[i], SIG_IGN);
        }
    }
    return rb_watch_start(has_caught, NULL, error);
}

// Returns `status`, if at all.
static rowbin_status release_signals(rowbin_status status) {
    for (size_t i = 0; i < RB_COUNT(SIGNALS); i++) {
        signal(SIGNALS[i], handlers_before[i]);
    }
    if (caught) {
        raise(caught);
    }
    return status;
}

// ---- Checking -----------------------------------------------------------------------------------

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// Also for files that are not there yet.
static bool is_same_place(const char *a, const char *b) {
    const char *paths[] = {a, b};
    char folders[2][PATH_MAX];
    for (int i = 0; i < 2; i++) {
        snprintf(folders[i], PATH_MAX, "%.*s.", (int)(basename(paths[i]) - paths[i]), paths[i]);
    }
    return is_same_file(a, b) ||
           (!strcmp(basename(a), basename(b)) && is_same_file(folders[0], folders[1]));
}

static rowbin_status check_output(const command_line *line, const char *option, const char *path,
                                  rowbin_error *error) {
    const char *inputs[] = {line->file,
                            line->like,
                            line->test,
                            line->options.query_file.text,
                            line->options.weight_file.text,
                            line->options.init_file.text};
    for (size_t i = 0; i < RB_COUNT(inputs); i++) {
        RB_REQUIRE(error, !is_same_file(path, inputs[i]),
                   "--%s would replace %s, which is being read", option, inputs[i]);
    }
    hold_signals(error); // the check makes a file too
    return release_signals(path ? rb_check_replaceable(path, error) : ROWBIN_OK);
}

rowbin_status check_outputs(const command_line *line, rowbin_error *error) {
    RB_REQUIRE(error,
               !line->output || !line->scores_out || !is_same_place(line->output, line->scores_out),
               "--output and --scores-out are both %s", line->output);
    RB_TRY(check_output(line, "output", line->output, error));
    return check_output(line, "scores-out", line->scores_out, error);
}

// ---- Saving -------------------------------------------------------------------------------------

rowbin_status save_arrays(rb_arrays arrays, const char *path, rb_digests *digests,
                          rowbin_error *error) {
    rb_watch watch = hold_signals(error);
    arrays.watch = &watch;
    return release_signals(rb_save(arrays, path, digests, error));
}

static rowbin_status write_scores(FILE *file, const void *contents, rowbin_error *error) {
    const rb_doubles *scores = contents;
    for (int64_t row = 0; row < scores->count && !ferror(file); row++) {
        RB_REQUIRE_AS(ROWBIN_CANCELLED, error, !caught, "cancelled");
        fprintf(file, "%.17g\n", scores->items[row]);
    }
    return ROWBIN_OK;
}

rowbin_status save_scores(const rb_doubles *scores, const char *path, rowbin_error *error) {
    rb_watch watch = hold_signals(error);
    return release_signals(rb_replace_file(path, write_scores, scores, &watch, error));
}
