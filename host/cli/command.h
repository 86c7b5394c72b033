// The rowbin command: its arguments, and what its subcommands share.
#pragma once

#include "host/cli/training_options.h"
#include "host/files/stage.h"
#include "kernels/call/text.h"

enum { EXIT_BAD_USAGE = 2 };

typedef struct command_line {
    const struct command *command;
    const char *file, *backend, *output, *like, *scores, *test, *scores_out;
    bool json, quiet, help, version;
    rb_file_options options;
    training_options training;
} command_line;

typedef struct command {
    const char *name;
    const char *options; // its own, as "json|like"
    bool reads_a_file;   // and so takes the options of reading
    rowbin_status (*run)(const command_line *line, rowbin_error *error);
} command;

rowbin_status parse_command_line(int count, char **words, command_line *line, rowbin_error *error);
void print_help(FILE *to);

rowbin_status run_backends(const command_line *line, rowbin_error *error);
rowbin_status run_rank(const command_line *line, rowbin_error *error);
rowbin_status run_stage(const command_line *line, rowbin_error *error);
rowbin_status run_top(const command_line *line, rowbin_error *error);

// Runs `work` with a context of the chosen build, and destroys the objects that it made.
rowbin_status with_backend(const command_line *line,
                           rowbin_status (*work)(const command_line *line, rb_staged *staged,
                                                 rb_dataset *dataset, rowbin_error *error),
                           rowbin_error *error);

// Reads `path`, or standard input for "-", with notes and progress on standard error.
rb_read_request request_for(const command_line *line, const char *path);

// For a second file: side files that options name belong to the first.
static inline rb_file_options without_side_files(rb_file_options options) {
    options.query_file = options.weight_file = options.init_file = (rb_option){0};
    return options;
}

// Makes all rows one query if there are none.
rowbin_status ensure_queries(const command_line *line, rb_dataset *dataset, rowbin_error *error);

// A bar on a terminal. Call it first with none done.
void show_trees_grown(const command_line *line, int64_t done, int64_t total);

// One line on standard error, safe for a terminal. `note` heeds --quiet.
void complain(const char *message);
void note(const command_line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

double seconds_now(void);

static inline void print_number(double value, bool is_float32) {
    fputs(rb_shortest(value, is_float32).text, stdout);
}
