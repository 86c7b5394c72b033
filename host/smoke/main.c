// rowbin-smoke: checks every slot of a plugin on this machine.
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/smoke/harness.h"
#include "rowbin_loader.h"

enum { FAILED = 1, BAD_USAGE = 2 };

static const char USAGE[] =
    "usage: rowbin-smoke [--backend auto|cuda|cpu] [--device N] [PLUGIN.so]\n"
    "\n"
    "Calls every slot of a plugin with known answers and with bad arguments. Without a file, it\n"
    "checks the build that the loader picks. Exits 0 if every slot passes, and 1 if not.\n";

static _Noreturn void refuse_usage(void) {
    fputs(USAGE, stderr);
    exit(BAD_USAGE);
}

static int32_t read_ordinal(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT32_MAX) {
        fprintf(stderr, "rowbin-smoke: --device is \"%s\", but must be a GPU's number\n", text);
        exit(BAD_USAGE);
    }
    return (int32_t)number;
}

static rowbin_load_options read_command_line(int argc, char **argv) {
    static const struct option known[] = {{"backend", required_argument, NULL, 'b'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    rowbin_load_options options = {.size = sizeof options};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'b': options.backend = optarg; break;
        case 'd': options.device = read_ordinal(optarg); break;
        case 'h': fputs(USAGE, stdout); exit(0);
        case 'v': puts("rowbin-smoke " ROWBIN_RELEASE); exit(0);
        default: refuse_usage();
        }
    }
    options.path = argv[optind];
    if (argc - optind > 1 || (options.path && options.backend)) {
        refuse_usage();
    }
    return options;
}

// Says why each candidate before the usable one was passed over.
static void find_plugin(const rowbin_load_options *options, rowbin_verdict *verdict) {
    for (int candidate = 0; candidate == 0 || candidate < verdict->candidates; candidate++) {
        rowbin_error error;
        if (rowbin_get_verdict(options, candidate, verdict, &error) != ROWBIN_OK) {
            fprintf(stderr, "rowbin-smoke: %s\n", error.message);
            exit(BAD_USAGE);
        }
        if (verdict->api && open_table(verdict->path)) {
            return;
        }
        fprintf(stderr, "rowbin-smoke: cannot use %s: %s\n", verdict->path,
                verdict->reason.message);
    }
    exit(FAILED);
}

// Ends the line of the slot that was being checked.
static void report_crash(int signal_number) {
    static const char message[] = "FAILED: it crashed\n";
    ssize_t written = write(STDOUT_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(FAILED);
}

static bool check_and_report(slot which) {
    printf("%-36s", SLOTS[which].name);
    fflush(stdout);
    outcome result = run_check(which);
    if (result.failure[0]) {
        printf("FAILED: %s\n", result.failure);
    } else if (result.bad_calls > 0) {
        printf("ok, bad calls refused: %d\n", result.bad_calls);
    } else {
        puts("ok");
    }
    return !result.failure[0];
}

int main(int argc, char **argv) {
    rowbin_load_options options = read_command_line(argc, argv);
    rowbin_verdict verdict = {.size = sizeof verdict};
    find_plugin(&options, &verdict);
    ordinal = options.device;
    printf("%s: rowbin %s, %s build, ABI %u.%u\n", verdict.path, verdict.api->release,
           verdict.backend, verdict.api->version >> 16, verdict.api->version & 0xffff);

    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
        signal(crashes[i], report_crash);
    }
    int passed = 0;
    for (slot which = 0; which < SLOT_COUNT; which++) {
        passed += check_and_report(which);
    }
    printf("%d of %d slots passed\n", passed, SLOT_COUNT);
    if (verdict.api->size > sizeof(rowbin_api)) {
        fprintf(stderr, "rowbin-smoke: the plugin has newer slots, which were not checked\n");
    }
    return passed == SLOT_COUNT && fflush(stdout) == 0 ? 0 : FAILED;
}
