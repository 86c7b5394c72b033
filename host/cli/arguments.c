#include <getopt.h>

#include "host/cli/command.h"

static const command COMMANDS[] = {
    {"backends", "json", false, run_backends},
    {"rank", "json|output", true, run_rank},
    {"stage", "json|output|like", true, run_stage},
    {"top", "scores", true, run_top},
};

static const char HELP[] =
    "rowbin bins data files for tree learners, and trains rankers, on the GPU or the CPU.\n"
    "\n"
    "Usage:\n"
    "  rowbin backends [--json]            the builds, and why one cannot be used\n"
    "  rowbin stage FILE [OPTION...]       bin a LibSVM, LETOR, CSV or TSV file, and report on it\n"
    "  rowbin rank FILE [OPTION...]        train LambdaMART on it, and report NDCG\n"
    "  rowbin top FILE [--scores FILE]     the best row of each query, by label or by score\n"
    "\n"
    "Examples:\n"
    "  rowbin stage train.txt -o train.safetensors\n"
    "  rowbin stage test.csv --like train.csv --label price --ignore id --json\n"
    "  bzcat train.bz2 | rowbin stage - --query-file train.query\n"
    "  rowbin rank train.txt --test test.txt -o model.safetensors --scores-out predictions.txt\n"
    "  rowbin top test.txt --scores predictions.txt\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE               stage, rank: write the data or the model as safetensors\n"
    "  --like FILE                     stage: use this training file's bins and categories\n"
    "  --test FILE                     rank: score this file too\n"
    "  --scores-out FILE               rank: write its scores, or else the training file's\n"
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
    fputs("\nTrees (for rank):\n", to);
    for (int i = 0; i < TRAINING_OPTIONS; i++) {
        const training_spec *spec = &TRAINING_SPECS[i];
        int width = fprintf(to, "  --%s %s", spec->name, spec->kind == REAL ? "X" : "N");
        fprintf(to, "%*s%s\n", COLUMN - width, "", spec->help);
    }
    fputs("\nResults go to standard output and notes to standard error. The exit status is 1 for "
          "bad\n"
          "data or a failed run, and 2 for bad usage.\n",
          to);
}

// What getopt_long gives: a letter, or one of these. An option of the file code adds twice its
// place to FILE_OPTION, and one more for its --no- form. One of training adds its place.
enum {
    OPERAND = 1,
    LIKE = 256,
    SCORES,
    TEST,
    SCORES_OUT,
    BACKEND,
    JSON,
    VERSION,
    TRAINING_OPTION,
    FILE_OPTION = TRAINING_OPTION + TRAINING_OPTIONS
};

static const struct option OWN_OPTIONS[] = {
    {"output", required_argument, NULL, 'o'},
    {"like", required_argument, NULL, LIKE},
    {"scores", required_argument, NULL, SCORES},
    {"backend", required_argument, NULL, BACKEND},
    {"json", no_argument, NULL, JSON},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
};

static const struct option RANK_OPTIONS[] = {
    {"test", required_argument, NULL, TEST},
    {"scores-out", required_argument, NULL, SCORES_OUT},
};

// Abbreviations that scripts may rely on, though a newer option starts the same way.
static const struct {
    const char *word, *name;
} KEPT_SHORT[] = {{"e", "encoding"}, {"max", "max-bin"}, {"max-", "max-bin"}};

enum { FILE_OPTIONS = sizeof(rb_file_options) / sizeof(rb_option) };

typedef struct option_table {
    struct option options[RB_COUNT(OWN_OPTIONS) + 2 * FILE_OPTIONS + RB_COUNT(RANK_OPTIONS) +
                          TRAINING_OPTIONS + RB_COUNT(KEPT_SHORT) + 1];
    char negated[FILE_OPTIONS][32];
} option_table;

// Those of rank are known only after its name. Elsewhere --score is short for --scores.
static const struct option *list_options(const command *command, option_table *table) {
    struct option *next = mempcpy(table->options, OWN_OPTIONS, sizeof OWN_OPTIONS);
    for (int i = 0; i < FILE_OPTIONS; i++) {
        const char *name = rb_option_specs[i].name;
        bool is_switch = rb_option_specs[i].kind == RB_OPTION_SWITCH;
        *next++ = (struct option){name, is_switch ? optional_argument : required_argument, NULL,
                                  FILE_OPTION + 2 * i};
        if (is_switch) {
            snprintf(table->negated[i], sizeof table->negated[i], "no-%s", name);
            *next++ =
                (struct option){table->negated[i], no_argument, NULL, FILE_OPTION + 2 * i + 1};
        }
    }
    if (command && command->run == run_rank) {
        next = mempcpy(next, RANK_OPTIONS, sizeof RANK_OPTIONS);
        for (int i = 0; i < TRAINING_OPTIONS; i++) {
            *next++ = (struct option){TRAINING_SPECS[i].name, required_argument, NULL,
                                      TRAINING_OPTION + i};
        }
    } else {
        for (size_t i = 0; i < RB_COUNT(KEPT_SHORT); i++) {
            const int place = (int)(rb_find_option(KEPT_SHORT[i].name) - rb_option_specs);
            *next++ = (struct option){KEPT_SHORT[i].word, required_argument, NULL,
                                      FILE_OPTION + 2 * place};
        }
    }
    *next = (struct option){0};
    return table->options;
}

static rowbin_status take_value(const char *name, const char **value, rowbin_error *error) {
    RB_REQUIRE(error, !*value, "--%s is given twice", name);
    *value = optarg;
    return ROWBIN_OK;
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
    RB_REQUIRE(error, command, "a command is needed: backends, stage, rank or top");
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
    RB_REQUIRE(error,
               is_piped(line->file) + is_piped(line->like) + is_piped(line->scores) +
                       is_piped(line->test) <=
                   1,
               "only one file can be standard input");
    const char *suffix = line->like ? strrchr(line->like, '.') : NULL;
    RB_REQUIRE(error, !suffix || strcmp(suffix, ".safetensors") != 0,
               "--like takes the training set's text file; only Python opens staged files");
    RB_REQUIRE(error, !is_piped(line->output), "--output needs a file, not standard output");
    RB_REQUIRE(error, !is_piped(line->scores_out),
               "--scores-out needs a file, not standard output");
    return ROWBIN_OK;
}

static rowbin_status parse_word(int code, const char *word, command_line *line,
                                rowbin_error *error) {
    switch (code) {
    case OPERAND: return parse_operand(optarg, line, error);
    case 'o': return take_value("output", &line->output, error);
    case LIKE: return take_value("like", &line->like, error);
    case SCORES: return take_value("scores", &line->scores, error);
    case TEST: return take_value("test", &line->test, error);
    case SCORES_OUT: return take_value("scores-out", &line->scores_out, error);
    case BACKEND: return take_value("backend", &line->backend, error);
    case JSON: line->json = true; return ROWBIN_OK;
    case 'q': line->quiet = true; return ROWBIN_OK;
    case 'h': line->help = true; return ROWBIN_OK;
    case VERSION: line->version = true; return ROWBIN_OK;
    case ':': return RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "%s needs a value", word);
    case '?':
        return RB_FAIL(error, ROWBIN_BAD_ARGUMENT,
                       optopt && word[1] == '-' ? "%s takes no value" : "there is no option %s",
                       RB_SHOWN(rb_span_of(word)));
    default:
        if (code < FILE_OPTION) {
            return set_training_option(&line->training, code - TRAINING_OPTION, optarg, error);
        }
        return rb_set_option(&line->options, &rb_option_specs[(code - FILE_OPTION) / 2],
                             optarg                     ? optarg
                             : (code - FILE_OPTION) % 2 ? "no"
                                                        : "yes",
                             error);
    }
}

rowbin_status parse_command_line(int count, char **words, command_line *line, rowbin_error *error) {
    option_table table;
    line->training = default_training();
    // The minus keeps operands in their places, and the colon leaves the messages to us.
    for (int at = optind, code;
         (code = getopt_long(count, words, "-:o:qh", list_options(line->command, &table), NULL)) !=
         -1;
         at = optind) {
        RB_TRY(parse_word(code, words[at], line, error));
    }
    for (; optind < count; optind++) { // after --
        RB_TRY(parse_operand(words[optind], line, error));
    }
    return line->help || line->version ? ROWBIN_OK : check(line, error);
}
