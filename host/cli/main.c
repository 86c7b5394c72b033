#include <errno.h>
#include <signal.h>

#include "host/cli/command.h"

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); // a file size limit then fails a write, as a full disk does
    command_line line = {0};
    rowbin_error error;
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_USAGE;
    }
    if (parse_command_line(argc, argv, &line, &error) != ROWBIN_OK) {
        complain(error.message);
        complain("`rowbin --help` lists the commands and options");
        return EXIT_BAD_USAGE;
    }
    if (line.help) {
        print_help(stdout);
    } else if (line.version) {
        printf("rowbin %s (ABI %d.%d)\n", ROWBIN_RELEASE, ROWBIN_ABI_MAJOR, ROWBIN_ABI_MINOR);
    } else if (line.command->run(&line, &error) != ROWBIN_OK) {
        complain(error.message);
        return EXIT_FAILURE;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "rowbin: cannot write the results: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
