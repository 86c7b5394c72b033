// The rowbin command: its arguments, and what its subcommands share.
#pragma once

#include "host/files/stage.h"
#include "kernels/call/text.h"

enum { EXIT_BAD_USAGE = 2 };

typedef struct command_line {
    const struct command *command;
    const char *file, *backend, *output, *like, *scores;
    bool json, quiet, help, version;
    rb_file_options options;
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
rowbin_status run_stage(const command_line *line, rowbin_error *error);
rowbin_status run_top(const command_line *line, rowbin_error *error);

// Runs `work` with a context of the chosen build, and destroys the objects that it made.
rowbin_status with_backend(const command_line *line,
                           rowbin_status (*work)(const command_line *line, rb_staged *staged,
                                                 rb_dataset *dataset, rowbin_error *error),
                           rowbin_error *error);

// Reads `path`, or standard input for "-", with notes and progress on standard error.
rb_read_request request_for(const command_line *line, const char *path);

// One line on standard error, safe for a terminal. `note` heeds --quiet.
void complain(const char *message);
void note(const command_line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

double seconds_now(void);

static inline void print_number(double value, bool is_float32) {
    fputs(rb_shortest(value, is_float32).text, stdout);
}
