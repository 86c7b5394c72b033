#include "host/cli/command.h"

static const command COMMANDS[] = {
    {"backends", "json", false, run_backends},
    {"stage", "json|output|like", true, run_stage},
    {"top", "scores", true, run_top},
};

static const char HELP[] =
    "rowbin bins tree-learning and ranking data row by row, on the GPU or the CPU.\n"
    "\n"
    "Usage:\n"
    "  rowbin backends [--json]            the builds, and why one cannot be used\n"
    "  rowbin stage FILE [OPTION...]       bin a LibSVM, LETOR, CSV or TSV file, and report on it\n"
    "  rowbin top FILE [--scores FILE]     the best row of each query, by label or by score\n"
    "\n"
    "Examples:\n"
    "  rowbin stage train.txt -o train.safetensors\n"
    "  rowbin stage test.csv --like train.csv --label price --ignore id --json\n"
    "  bzcat train.bz2 | rowbin stage - --query-file train.query\n"
    "  rowbin top test.txt --scores predictions.txt\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE               stage: write a safetensors file\n"
    "  --like FILE                     stage: use this training file's bins and categories\n"
    "  --scores FILE                   top: one score for each row\n"
    "  --json                          report as JSON\n"
    "  --backend auto|cuda|cpu         the build to use (ROWBIN_BACKEND, else auto)\n"
    "  -q, --quiet                     no notes, timings or progress\n"
    "  -h, --help, --version\n";

void print_help(FILE *to) {
    enum { COLUMN = 34 };
    fputs(HELP, to);
    for (const rb_option_spec *spec = rb_option_specs; spec->name; spec++) {
        if (spec->heading) {
            fprintf(to, "\n%s:\n", spec->heading);
        }
        int width = spec->kind == RB_OPTION_SWITCH
                        ? fprintf(to, "  --%s, --no-%s", spec->name, spec->name)
                        : fprintf(to, "  --%s %s", spec->name, spec->argument);
        if (width >= COLUMN) {
            fputc('\n', to);
            width = 0;
        }
        fprintf(to, "%*s%s\n", COLUMN - width, "", spec->help);
    }
    fputs("\nResults go to standard output and notes to standard error. The exit status is 1 for "
          "bad\n"
          "data or a failed run, and 2 for bad usage.\n",
          to);
}

// One word such as --name or --name=value, and the words after it.
typedef struct option {
    char name[32];
    const char *word, *attached;
    char **rest, **end;
} option;

static rowbin_status take_value(option *option, const char **value, rowbin_error *error) {
    RB_REQUIRE(error, !*value, "--%s is given twice", option->name);
    RB_REQUIRE(error, option->attached || option->rest < option->end, "--%s needs a value",
               option->name);
    *value = option->attached ? option->attached : *option->rest++;
    return ROWBIN_OK;
}

static rowbin_status parse_file_option(option *option, command_line *line, rowbin_error *error) {
    bool is_negated = !strncmp(option->name, "no-", 3);
    const rb_option_spec *spec = rb_find_option(option->name + (is_negated ? 3 : 0));
    RB_REQUIRE(error,
               spec && (!is_negated || (spec->kind == RB_OPTION_SWITCH && !option->attached)),
               "there is no option %s", RB_SHOWN(rb_span_of(option->word)));
    const char *value = NULL;
    if (spec->kind == RB_OPTION_SWITCH && !option->attached) {
        value = is_negated ? "no" : "yes";
    } else {
        RB_TRY(take_value(option, &value, error));
    }
    return rb_set_option(&line->options, spec, value, error);
}

static rowbin_status parse_option(option *option, command_line *line, rowbin_error *error) {
    const struct {
        const char *name, *letter, **value;
        bool *flag;
    } own[] = {
        {"output", "-o", &line->output, NULL}, {"like", "", &line->like, NULL},
        {"scores", "", &line->scores, NULL},   {"backend", "", &line->backend, NULL},
        {"json", "", NULL, &line->json},       {"quiet", "-q", NULL, &line->quiet},
        {"help", "-h", NULL, &line->help},     {"version", "", NULL, &line->version},
    };
    for (size_t i = 0; i < RB_COUNT(own); i++) {
        if (strcmp(option->name, own[i].name) != 0 && strcmp(option->word, own[i].letter) != 0) {
            continue;
        }
        snprintf(option->name, sizeof option->name, "%s", own[i].name);
        if (!own[i].flag) {
            return take_value(option, own[i].value, error);
        }
        RB_REQUIRE(error, !option->attached, "--%s takes no value", option->name);
        *own[i].flag = true;
        return ROWBIN_OK;
    }
    return parse_file_option(option, line, error);
}

static rowbin_status parse_operand(const char *word, command_line *line, rowbin_error *error) {
    if (line->command) {
        RB_REQUIRE(error, line->command->reads_a_file && !line->file, "%s is one file too many",
                   RB_SHOWN(rb_span_of(word)));
        line->file = word;
        return ROWBIN_OK;
    }
    for (size_t i = 0; i < RB_COUNT(COMMANDS); i++) {
        line->command = strcmp(word, COMMANDS[i].name) ? line->command : &COMMANDS[i];
    }
    line->help |= !strcmp(word, "help");
    RB_REQUIRE(error, line->command || line->help, "there is no command %s",
               RB_SHOWN(rb_span_of(word)));
    return ROWBIN_OK;
}

static rowbin_status require_taken(const command *command, const char *option, bool is_given,
                                   rowbin_error *error) {
    RB_REQUIRE(error, !is_given || rb_find_word(rb_span_of(option), command->options) >= 0,
               "%s takes no --%s", command->name, option);
    return ROWBIN_OK;
}

static bool is_piped(const char *path) { return path && !strcmp(path, "-"); }

static rowbin_status check(const command_line *line, rowbin_error *error) {
    static const rb_file_options defaults;
    const command *command = line->command;
    RB_REQUIRE(error, command, "a command is needed: backends, stage or top");
    RB_REQUIRE(error, line->file || !command->reads_a_file,
               "%s needs a file, or - for standard input", command->name);
    RB_REQUIRE(error, command->reads_a_file || !memcmp(&line->options, &defaults, sizeof defaults),
               "%s reads no file, so it takes no options for one", command->name);
    RB_TRY(require_taken(command, "json", line->json, error));
    RB_TRY(require_taken(command, "output", line->output, error));
    RB_TRY(require_taken(command, "like", line->like, error));
    RB_TRY(require_taken(command, "scores", line->scores, error));
    RB_REQUIRE(
        error, !line->backend || rb_find_word(rb_span_of(line->backend), "auto|cuda|cpu") >= 0,
        "--backend is %s, but must be one of auto|cuda|cpu", RB_SHOWN(rb_span_of(line->backend)));
    RB_REQUIRE(error, is_piped(line->file) + is_piped(line->like) + is_piped(line->scores) <= 1,
               "only one file can be standard input");
    const char *suffix = line->like ? strrchr(line->like, '.') : NULL;
    RB_REQUIRE(error, !suffix || strcmp(suffix, ".safetensors") != 0,
               "--like takes the training set's text file; only Python opens staged files");
    RB_REQUIRE(error, !is_piped(line->output), "--output needs a file, not standard output");
    return ROWBIN_OK;
}

rowbin_status parse_command_line(int count, char **words, command_line *line, rowbin_error *error) {
    bool takes_options = true;
    for (char **end = words + count; words < end;) {
        const char *word = *words++;
        if (!takes_options || word[0] != '-' || !word[1]) {
            RB_TRY(parse_operand(word, line, error));
        } else if (!strcmp(word, "--")) {
            takes_options = false;
        } else {
            const char *equals = strchrnul(word, '=');
            option option = {
                .word = word, .attached = *equals ? equals + 1 : NULL, .rest = words, .end = end};
            if (word[1] == '-') {
                snprintf(option.name, sizeof option.name, "%.*s", (int)(equals - word - 2),
                         word + 2);
            }
            RB_TRY(parse_option(&option, line, error));
            words = option.rest;
        }
    }
    return line->help || line->version ? ROWBIN_OK : check(line, error);
}
