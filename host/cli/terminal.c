// Notes and the progress bar, which share standard error.
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "host/cli/command.h"

enum { BAR_WIDTH = 30 };

static bool bar_is_shown;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void clear_bar(void) {
    if (bar_is_shown) {
        fputs("\r\033[K", stderr);
    }
    bar_is_shown = false;
}

void complain(const char *message) {
    clear_bar();
    fputs("rowbin: ", stderr);
    rb_print_text(stderr, rb_span_of(message));
    fputc('\n', stderr);
}

void note(const command_line *line, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!line->quiet) {
        complain(message);
    }
}

static void pass_on_note(void *line, const char *message) { note(line, "%s", message); }

// A read that is soon over shows no bar.
static void show_progress(void *line, int64_t bytes, int64_t total) {
    static double next_drawing;
    double now = seconds_now();
    if (bytes == 0) {
        next_drawing = now + 0.5;
    } else if (now >= next_drawing) {
        next_drawing = now + 0.1;
        bar_is_shown = true;
        fprintf(stderr, "\r\033[Kreading %.0f MB", (double)bytes / 1e6);
        if (total >= bytes) {
            int done = (int)(bytes * BAR_WIDTH / total);
            fprintf(stderr, " of %.0f [%.*s%*s]", (double)total / 1e6, done,
                    "==============================", BAR_WIDTH - done, "");
        }
    }
}

static int64_t read_standard_input(void *source, char *to, int64_t bytes) {
    return read(STDIN_FILENO, to, bytes);
}

rb_read_request request_for(const command_line *line, const char *path) {
    bool is_piped = !strcmp(path, "-"), shows_progress = !line->quiet && isatty(STDERR_FILENO);
    return (rb_read_request){
        .name = is_piped ? "standard input" : path,
        .read = is_piped ? read_standard_input : NULL,
        .options = &line->options,
        .listener = {pass_on_note, shows_progress ? show_progress : NULL, (void *)line}};
}
